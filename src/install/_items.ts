import type { Config } from "./_config.ts";
import { fingerprint, type KeyPath, omit, same, valueAt } from "./_values.ts";
import type { ItemsEdit } from "./plan.ts";

/** An item of an array or, where the items are groups, one member of a group. */
export interface Member {
  /** Its place below the array. */
  at: KeyPath;
  value: unknown;
  /** The rest of its group, such as the matcher. */
  group?: unknown;
}

/** The members of an array that `edit` is about; none if it is not an array. */
export function membersOf(array: unknown, { members: key }: ItemsEdit): Member[] {
  if (!Array.isArray(array)) return [];
  if (key === undefined) return array.map((value, index) => ({ at: [index], value }));
  return array.flatMap((item, index) => {
    const values = valueAt(item, [key]), group = omit(item, [key]);
    return Array.isArray(values) ? values.map((value, i) => ({ at: [index, key, i], value, group })) : [];
  });
}

/** Returns a test of whether `members` includes a member with an equal value and an equal group. */
export function among(members: Member[]): (member: Member) => boolean {
  const idOf = ({ value, group }: Member): string => fingerprint([value, group]);
  const ids = new Set(members.map(idOf));
  return (member) => ids.has(idOf(member));
}

/** The members that have no equal among `others`. */
export function except(members: Member[], others: Member[]): Member[] {
  const isAmongOthers = among(others);
  return members.filter((member) => !isAmongOthers(member));
}

/** Swaps the `stale` members for the `missing` ones, in place where it can: some clients trust a hook by its index. */
export function exchange(config: Config, edit: ItemsEdit, swap: { stale: Member[]; missing: Member[] }): void {
  const stale = [...swap.stale];
  const appended = new Map<unknown, Member[]>();
  for (const member of swap.missing) {
    const index = stale.findIndex((old) => same(old.group, member.group));
    if (index >= 0) config.set([...edit.at, ...stale.splice(index, 1)[0]!.at], member.value);
    else appended.set(member.at[0], [...appended.get(member.at[0]) ?? [], member]);
  }
  for (const members of appended.values()) {
    const values = members.map((member) => member.value);
    const item = edit.members === undefined ? values[0] : { ...members[0]!.group as object, [edit.members]: values };
    config.set([...edit.at, (config.get(edit.at) as unknown[] | undefined)?.length ?? 0], item);
  }
  for (const member of stale.reverse()) {
    const at = [...edit.at, ...member.at];
    const isLastMember = edit.members !== undefined && (config.get(at.slice(0, -1)) as unknown[]).length === 1;
    config.remove(isLastMember ? at.slice(0, -2) : at);
  }
}
