import { sha256Hex } from "../../util/hash.ts";

/** A hook as c2c writes it. */
export type Handler = { type: "command"; command: string; timeout: number };

/** Where a hook is defined. Codex trusts it by this place, so it counts the user's own hooks before it. */
export interface HookPlace {
  file: string;
  event: string;
  group: number;
  handler: number;
}

/** The key below `hooks.state` in config.toml. */
export function trustKey({ file, event, group, handler }: HookPlace): string {
  return [file, snakeCase(event), group, handler].join(":");
}

/** The `trusted_hash` that spares the person Codex's review of a hook whose group has no matcher. */
export function trustHash(event: string, { command, timeout, type }: Handler): string {
  // Codex hashes its JSON with the keys in this order.
  const identity = { event_name: snakeCase(event), hooks: [{ async: false, command, timeout, type }] };
  return `sha256:${sha256Hex(JSON.stringify(identity))}`;
}

function snakeCase(event: string): string {
  return event.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase();
}
