import { STATUS_NAMES } from "../../src/operations/dashboard/views.ts";
import type { Agent, Party, Status } from "./api.ts";

export { STATUS_NAMES };

const UNITS = [[86_400, "d"], [3600, "h"], [60, "m"], [1, "s"]] as const;

/** All that is so of an agent, the most pressing first. */
export function statusesOf({ status, also = [] }: Pick<Agent, "status" | "also">): Status[] {
  if (also.includes("gone")) return ["gone"];
  return (Object.keys(STATUS_NAMES) as Status[]).filter((name) => name === status || also.includes(name));
}

/** Whether an agent gets no further without the person, or without its provider. */
export function isStuck(agent: Agent): boolean {
  return ["approval", "failing", "deaf", "spent"].includes(statusesOf(agent)[0]!);
}

/** Why mail would not wake an agent, and the remedy, without the alias that the page shows anyway. */
export function remedyFor({ alias, wake: { reason } }: Pick<Agent, "alias" | "wake">): string {
  const text = reason.startsWith(`${alias} `)
    ? reason.slice(alias.length + 1).replace(/^(has|is|will not wake:) /, "")
    : reason;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Whether a party is the one who looks at the page. */
export function isPerson({ alias }: Party): boolean {
  return alias === "human";
}

/** Whether a party is c2c itself, which takes no reply. */
export function isSystem({ alias }: Party): boolean {
  return alias === "c2c-system";
}

/** `1 ask`, `2 asks`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A length of time in its largest unit. */
export function span(seconds: number): string {
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [0.001, "ms"];
  return `${Math.floor(Math.max(seconds, 0) / size)}${unit}`;
}

/** How long ago a time was. */
export function ago(time: number, now: number): string {
  return now - time < 60 ? "just now" : `${span(now - time)} ago`;
}

/** The time of day. */
export function clock(time: number): string {
  return new Date(time * 1000).toTimeString().slice(0, 5);
}

/** The day of a time, for a heading. */
export function day(time: number): string {
  const date = new Date(time * 1000);
  if (date.toDateString() === new Date().toDateString()) return "Today";
  return date.toLocaleDateString(undefined, { weekday: "short", day: "numeric", month: "short", year: "numeric" });
}
