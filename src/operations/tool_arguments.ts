import type { Tool } from "../install/tool.ts";
import { BadCombination } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import { nearest } from "../util/nearest.ts";

type Arguments = Record<string, unknown>;

// Upstream's tools take the first three, and Gemini CLI adds the last to every tool.
const UNUSED = ["session_id", "from_alias", "tmux_location", "wait_for_previous"];

/** Refuses an argument that a tool does not take, since dropping a misspelt `ephemeral` would keep a secret. */
export function requireKnownArguments(args: Arguments, { name, known }: { name: string; known: string[] }): void {
  const unknown = Object.keys(args).find((key) => !known.includes(key) && !UNUSED.includes(key));
  if (unknown === undefined) return;
  const [likeliest] = nearest(unknown, known);
  throw new BadCombination(
    `${name} has no argument ${quoted(unknown)}, so nothing was done.${
      likeliest ? ` Did you mean ${likeliest}?` : ""
    }` +
      ` It takes ${known.join(", ") || "none"}`,
  );
}

/** A model's arguments as an operation's input. Models often quote a number, unquote an id, and give null for nothing. */
export function inputOf({ name, inputSchema: { properties } }: Tool, args: Arguments): Arguments {
  requireKnownArguments(args, { name, known: Object.keys(properties) });
  return Object.fromEntries(
    Object.entries(properties).flatMap(([key, field]) =>
      args[key] === null || args[key] === undefined ? [] : [[key, coerce(args[key], field)]]
    ),
  );
}

function coerce(value: unknown, { type, items }: { type?: unknown; items?: object }): unknown {
  if (Array.isArray(value) && items) return value.map((item) => coerce(item, items));
  if (typeof value === "object") return value;
  if (type === "string" && Number.isSafeInteger(value)) return `${value}`;
  if (type === "boolean" && /^(true|false|1|0)$/i.test(`${value}`)) return /^(true|1)$/i.test(`${value}`);
  const isNumeric = typeof value === "string" && /^\d+(\.\d+)?$/.test(value);
  return isNumeric && (type === "number" || type === "integer") ? Number(value) : value;
}
