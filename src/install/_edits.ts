import type { Config } from "./_config.ts";
import { among, except, exchange, type Member, membersOf } from "./_items.ts";
import { isSameEntry, merge } from "./_merge.ts";
import { isEmpty, isTable, same } from "./_values.ts";
import type { Edit, ItemsEdit, SetEdit } from "./plan.ts";

/** One earlier install into a config: the config without it, the config as it was written, and the edits made. */
export interface History {
  original: Config;
  written: Config;
  edits: Edit[];
}

/** The earlier installs into one config. Whatever they added is known to be c2c's without asking `ours`. */
export interface Past {
  installs: History[];
  /**
   * Whether anything that the earlier installs wrote is still there. If so, the user removed the missing parts on
   * purpose; if not, the file was lost or reset.
   */
  isInPlace(): boolean;
}

/** Makes one edit. */
export function applyEdit(config: Config, edit: Edit, past: Past): void {
  if (edit.type === "set") return applySet(config, edit, past);
  if (edit.type === "items") return applyItems(config, edit, past);
  const current = config.get(edit.at);
  if (current !== undefined && edit.ours(current)) config.remove(edit.at);
}

function applySet(config: Config, edit: SetEdit, past: Past): void {
  config.expect(edit.at.slice(0, -1), "an object");
  const current = config.get(edit.at), wanted = edit.value;
  const recorded = recordedEdits(edit, past).map((old) => old?.value), bases = recorded.filter((v) => v !== undefined);
  if (current === undefined) {
    const isWithdrawn = edit.isPermission && bases.length > 0 && bases.length === recorded.length && past.isInPlace();
    return isWithdrawn ? undefined : config.set(edit.at, wanted);
  }
  if (edit.isDerived) return config.set(edit.at, wanted);
  if (edit.ours?.(current)) {
    const own = (bases.length > 0 ? bases : [undefined]).map((base) => edit.ownPart?.(current, base) ?? current);
    return config.set(edit.at, merge(own, { current, wanted }));
  }
  if (edit.ifAbsent && !bases.some((base) => same(base, current) || isSameEntry(base, current))) return;
  const isUntouched = past.installs.some(({ original, written }) =>
    same(current, original.get(edit.at)) && !same(current, written.get(edit.at))
  );
  const isUnfinished = isUntouched && !past.isInPlace() && !edit.isPermission;
  config.set(edit.at, bases.length === 0 || isUnfinished ? wanted : merge(bases, { current, wanted }));
}

function applyItems(config: Config, edit: ItemsEdit, past: Past): void {
  config.expect(edit.at, "an array");
  const present = membersOf(config.get(edit.at), edit), wanted = membersOf(edit.items, edit);
  const recorded = recordedEdits(edit, past).map((old) => among(membersOf(old?.items, edit)));
  const isAsWritten = (member: Member): boolean => recorded.some((isAmong) => isAmong(member));
  const wasAdded = among(past.installs.flatMap((history) => differenceOf(edit, history).added));
  const hasBeenSet = edit.isPermission && past.installs.length > 0;
  const ours = present.filter((member) => wasAdded(member) || (!hasBeenSet && edit.ours?.(member.value)));
  const kept = wanted.map((member) =>
    present.find(among([member])) ?? present.find((one) => !isAsWritten(one) && isSameEntry(one.value, member.value))
  );
  const isWithdrawn = (member: Member): boolean =>
    Boolean(hasBeenSet) && recorded.every((isAmong) => isAmong(member)) && past.isInPlace();
  const missing = wanted.filter((member, index) => !kept[index] && !isWithdrawn(member));
  if (edit.isInline && missing.length > 0 && config.get(edit.at) === undefined) config.set(edit.at, []);
  exchange(config, edit, { stale: ours.filter((member) => !kept.includes(member)), missing });
}

/** For each earlier install, its edit of the same type at the same key path, if it had one. */
function recordedEdits<Kind extends Edit>(edit: Kind, { installs }: Past): (Kind | undefined)[] {
  return installs.map(({ edits }) => edits.find(({ type, at }) => type === edit.type && same(at, edit.at)) as Kind);
}

/** Takes back what one edit did, as far as the user has not changed it since. */
export function undoEdit(config: Config, edit: Edit, history: History): void {
  const text = config.text, current = config.get(edit.at);
  const original = history.original.get(edit.at), written = history.written.get(edit.at);
  if (same(original, written)) return;
  if (edit.type === "unset") {
    const hasRoom = edit.at.every((_, depth) => depth === 0 || isTable(config.get(edit.at.slice(0, depth)) ?? {}));
    if (current === undefined && hasRoom) config.set(edit.at, original);
  } else if (current === undefined) {
    return;
  } else if (edit.type === "set") {
    if (!same(current, written) && !isSameEntry(current, edit.value) && !edit.ours?.(current)) return;
    if (original === undefined) config.remove(edit.at);
    else config.set(edit.at, isTable(current) ? merge([edit.value], { current, wanted: original }) : original);
  } else if (Array.isArray(current)) {
    const present = membersOf(current, edit), theirs = membersOf(original, edit);
    const { added, removed } = differenceOf(edit, history);
    const wasAdded = among(added);
    const ours = present.filter((member) => wasAdded(member) || (!edit.isPermission && edit.ours?.(member.value)));
    exchange(config, edit, { stale: except(ours, theirs), missing: except(removed, present) });
  }
  if (config.text !== text) prune(config, edit.at, history.original);
}

/** Removes the empty value at `at`, and the empty ones above it, unless `original` has them. */
function prune(config: Config, at: string[], original?: Config): void {
  if (at.length === 0 || original?.get(at) !== undefined) return;
  if (isEmpty(config.get(at))) config.remove(at);
  prune(config, at.slice(0, -1), original);
}

/** Removes what an edit's recogniser claims, for when nothing records what was there before. */
export function stripEdit(config: Config, edit: Edit): void {
  const text = config.text, current = config.get(edit.at);
  if (edit.type === "items") {
    const present = membersOf(current, edit), isWanted = among(membersOf(edit.items, edit));
    const isSigned = edit.signature && except(membersOf(edit.signature, edit), present).length === 0;
    const stale = present.filter((member) => (isSigned && isWanted(member)) || edit.ours?.(member.value));
    // An edit that only removes has put nothing there.
    if (edit.items.length > 0 || !edit.isPermission) exchange(config, edit, { stale, missing: [] });
  } else if (edit.type === "set" && current !== undefined && edit.ours?.(current)) config.remove(edit.at);
  if (config.text !== text) prune(config, edit.at);
}

function differenceOf(edit: ItemsEdit, history: History): Record<"added" | "removed", Member[]> {
  const before = membersOf(history.original.get(edit.at), edit), after = membersOf(history.written.get(edit.at), edit);
  return { added: except(after, before), removed: except(before, after) };
}
