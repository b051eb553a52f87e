// A pid means something only in one pid namespace, during one boot. A "space" is the text, stored beside a pid, that
// says which. Its words are when pid 1 started, its program, how long after boot that was, and the kernel's own name for
// the namespace. Older records lack the last words.
import { outputOf } from "./run_program.ts";

/** A process as it is recorded. */
export interface Recorded {
  pid: number | null;
  pidStart: number | null;
  pidSpace: string | null;
}

/**
 * How the pid namespace of a record stands to another: it is the `same`, it has `ended` and left its number to the
 * other, it is `separate` as a container is from its host, or it belongs to an `otherBoot`.
 */
export type NamespaceRelation = "same" | "ended" | "separate" | "otherBoot";

type Space = string | null | undefined;

const NO_TABLE = "- - -";
// A Mac has no pid namespaces.
const MAC = "darwin";
// Start times and the uptime come in whole seconds, so two readings of one difference may be this far apart.
const ROUNDING_SECONDS = 2;
const TICKS_PER_SECOND = 100;
// Deno guards /proc behind `--allow-all`, so a shell reads it.
const READ_NAMESPACE = "read -r boot </proc/sys/kernel/random/boot_id; read -r first </proc/1/stat; " +
  'printf "%s %s\\n" "$boot" "$first"; PATH=/usr/bin:/bin:$PATH exec readlink /proc/self/ns/pid';
const NAMESPACE = /^(\w{8})\S* (?:1 \((.*)\)(?: \S+){19} (\d+))?.*\npid:\[(\d+)\]$/;
// Linux gives the first pid namespace this number on every boot.
const HOST_NAMESPACE = "4026531836";
// A sandbox lasts for one command, so its end says nothing about the agent that ran the command.
const SANDBOXES = /bwrap|^codex|sandbox/;

let ownNamespace: string | undefined;

/** This process's space. `firstProcess` describes pid 1, and is left out where the processes cannot be listed. */
export function ownSpace(firstProcess: string = NO_TABLE): string {
  if (Deno.build.os === "darwin") return `${firstProcess} ${MAC}`;
  ownNamespace ??= readNamespace();
  return ownNamespace ? `${firstProcess} ${ownNamespace}` : firstProcess;
}

/** Lets {@link ownSpace} answer after the permission to run programs is revoked. */
export function rememberOwnSpace(): void {
  ownSpace();
}

function readNamespace(): string | undefined {
  const output = outputOf("/bin/sh", { args: ["-c", READ_NAMESPACE] });
  const [, boot, program = "", ticks = "", inode] = NAMESPACE.exec(output ?? "") ?? [];
  return boot && [boot, inode, ticks, program.replace(/[^\w.-]/g, "_")].join("/");
}

function namespaceIn(space: Space): Partial<Record<"boot" | "inode" | "ticks" | "program", string>> {
  const [boot, inode, ticks, program] = space?.split(" ")[3]?.split("/") ?? [];
  return { boot, inode, ticks, program };
}

/** How a recorded space stands to another; `undefined` if either does not name its namespace. */
export function compareNamespaces(recorded: Space, other: Space): NamespaceRelation | undefined {
  const [one, two] = [namespaceIn(recorded), namespaceIn(other)];
  if (!one.boot || !two.boot) return undefined;
  if (one.boot !== two.boot) return one.boot === MAC || two.boot === MAC ? "separate" : "otherBoot";
  if (one.inode !== two.inode) return "separate";
  if (!one.ticks || !two.ticks || one.ticks === two.ticks) return "same";
  return SANDBOXES.test(one.program!) ? "separate" : "ended";
}

function areKnownToDiffer(one: Space, other: Space): boolean {
  return (compareNamespaces(one, other) ?? "same") !== "same";
}

/** Whether a record is known to come from another pid namespace than this process's. */
export function isFromOtherNamespace({ pidSpace }: Recorded): boolean {
  return Boolean(namespaceIn(pidSpace).boot) && areKnownToDiffer(pidSpace, ownSpace());
}

/** Whether a recorded space is a container's, and neither the machine's own nor a sandbox's. */
export function isContainer(space: Space): boolean {
  const { inode, program } = namespaceIn(space);
  return inode !== undefined && inode !== HOST_NAMESPACE && !SANDBOXES.test(program!);
}

/** When this process's container started, if a recorded space is that of another container of the same kind. */
export function startOfContainerLike(recorded: Space): number | undefined {
  const own = ownSpace(), { ticks, program } = namespaceIn(own);
  const isAlike = ticks && program === namespaceIn(recorded).program && !SANDBOXES.test(program!);
  if (!isAlike || compareNamespaces(recorded, own) === "same") return undefined;
  return Date.now() / 1000 - Deno.osUptime() + Number(ticks) / TICKS_PER_SECOND;
}

/** Whether the processes could be listed when a space was recorded. */
export function hadProcessTable(space: Space): space is string {
  return Boolean(space) && !space!.startsWith(NO_TABLE);
}

/** Whether start times can be compared between two spaces: they are of one namespace, and one setting of the clock. */
export function isSameSpace(one: Space, other: Space): boolean {
  return hadProcessTable(one) && hadProcessTable(other) && one.split(" ", 2).join() === other.split(" ", 2).join() &&
    !areKnownToDiffer(one, other);
}

/**
 * Whether two spaces differ only in when the machine booted, as they do once the clock has been set on Linux, or the
 * machine has restarted.
 */
export function isShiftedSpace(one: string, other: string): boolean {
  const [[oneOrigin, oneFirst, oneDelay], [otherOrigin, otherFirst, otherDelay]] = [one.split(" "), other.split(" ")];
  const delayGap = Number(oneDelay) - Number(otherDelay), bootGap = Number(oneOrigin) - Number(otherOrigin) - delayGap;
  return oneFirst === otherFirst && Math.abs(delayGap) <= ROUNDING_SECONDS && Math.abs(bootGap) > ROUNDING_SECONDS;
}

/**
 * Whether two records describe the same process. Setting the clock on Linux shifts every start time, so start times are
 * also compared relative to that of pid 1. Where `ps` could not tell one of them, the pid decides.
 */
export function isSameProcess(one: Recorded, other: Recorded | undefined): boolean {
  if (!other || one.pid !== other.pid) return false;
  const relation = compareNamespaces(one.pidSpace, other.pidSpace);
  if ((relation ?? "same") !== "same") return false;
  if (one.pidStart === other.pidStart) return true;
  if (!hadProcessTable(one.pidSpace) || !hadProcessTable(other.pidSpace)) return relation === "same";
  if (one.pidStart === null || other.pidStart === null) return false;
  const [[oneOrigin, oneFirst], [otherOrigin, otherFirst]] = [one.pidSpace.split(" "), other.pidSpace.split(" ")];
  return oneFirst === otherFirst && one.pidStart - Number(oneOrigin) === other.pidStart - Number(otherOrigin);
}
