import { localTime } from "../platform/time_zone.ts";
import { escapeUntrustedLine } from "../util/escape.ts";

/** Lines up rows of cells. The cells may hold peers' text. */
export function columns(rows: readonly (readonly (string | number | null | undefined)[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => escapeUntrustedLine(String(cell ?? "-"))));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, index) => widths[index] = Math.max(widths[index] ?? 0, cell.length));
  return cells.map((row) => row.map((cell, index) => cell.padEnd(widths[index]!)).join("  ").trimEnd());
}

/** `lines`, or a remark if there are none. */
export function orElse(lines: string[], remark: string): string[] {
  return lines.length > 0 ? lines : [remark];
}

/** A number and its noun: `1 ask`, `2 asks`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The local time of day. */
export function clock(seconds: number): string {
  return localTime(seconds).slice(-8);
}

/** A time as a person would say it: `just now`, `5m ago`, `in 3h`, `12d ago`. */
export function relativeTime(seconds: number, now: number = Date.now() / 1000): string {
  const distance = Math.abs(seconds - now);
  if (seconds <= now + 1 && distance < 10) return "just now";
  const [size, unit] = ([[86_400, "d"], [3600, "h"], [60, "m"]] as const).find(([size]) => distance >= size - 0.5) ??
    [1, "s"];
  const amount = `${Math.round(distance / size)}${unit}`;
  return seconds > now ? `in ${amount}` : `${amount} ago`;
}
