import { shellCommand } from "../util/shell.ts";
import type { InstanceRecord } from "./instance.ts";
import type { Launcher } from "./launcher.ts";

/** How an instance is run. What a command leaves out is `undefined`, or empty. */
export type LaunchOptions = Pick<
  InstanceRecord,
  "bin" | "model" | "autoJoin" | "trustFolder" | "allowEdits" | "flags" | "args"
>;

/** The options of a run, and what the person should be told of how they came about. */
export interface SettledOptions {
  options: LaunchOptions;
  /** The client's arguments are those of the last run. */
  repeatsArgs: boolean;
  notes: string[];
}

/** Each option of the last run that is not given anew is kept, unless `keeps` is off or the launcher forbids it. */
export function settleOptions(
  given: LaunchOptions,
  { last, keeps, launcher }: { last: LaunchOptions | undefined; keeps: boolean; launcher: Launcher },
): SettledOptions {
  const base = keeps ? last : undefined;
  const keptFlags = Object.entries(base?.flags ?? {}).filter(([name]) => launcher.flags?.[name]?.isKept);
  const repeatsArgs = given.args.length === 0 && Boolean(base?.args.length);
  const options: LaunchOptions = {
    bin: given.bin ?? base?.bin,
    model: given.model ?? base?.model,
    autoJoin: given.autoJoin ?? base?.autoJoin,
    trustFolder: given.trustFolder || base?.trustFolder,
    allowEdits: given.allowEdits || base?.allowEdits,
    flags: { ...Object.fromEntries(keptFlags), ...given.flags },
    args: repeatsArgs ? base!.args : given.args,
  };
  const now = spelled(options), asked = spelled(given);
  const kept = now.filter((option) => !asked.includes(option));
  const dropped = last ? spelled(last).filter((option) => !now.includes(option)) : [];
  const notes = [
    ...kept.length > 0 ? [`Kept from its last run (--reset-options drops them): ${kept.join(" ")}`] : [],
    ...dropped.length > 0 ? [`Not kept from its last run: ${dropped.join(" ")}`] : [],
  ];
  return { options, repeatsArgs, notes };
}

/** Each option as it would be typed. The client's arguments count as one. */
function spelled({ bin, model, autoJoin, trustFolder, allowEdits, flags, args }: LaunchOptions): string[] {
  const own = { bin, model, "auto-join": autoJoin, "trust-folder": trustFolder, "allow-edits": allowEdits, ...flags };
  return [
    ...Object.entries(own).flatMap(([name, value]) => value ? [[`--${name}`, ...value === true ? [] : [value]]] : []),
    ...args.length > 0 ? [["--", ...args]] : [],
  ].map(shellCommand);
}
