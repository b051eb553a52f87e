import { DELIMITER } from "./text_form.ts";

// The tags by which a model tells mail from instructions, however they are padded or cased.
const FRAMING_TAG = /<(?=[\s/\u200b-\u200f\u2060]*(?:c2c|system-reminder|task-notification))/gi;

// What a terminal would obey, or use to reorder a line: all controls but tab, line feed and the CR of a CRLF.
// deno-lint-ignore no-control-regex
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)/g;

// A model that quoted this line in its answer would end its here-document there, and a shell would run the rest.
const DELIMITER_LINE = new RegExp(`(?<![^\\n])([ \\t]*)${DELIMITER}(?=[ \\t\\r]*(?![^\\n]))`, "g");

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** Makes peers' text safe to show to a model or on a terminal. Code in it stays as it was written. */
export function escapeUntrusted(text: string): string {
  return withoutMarkup(text).replace(DELIMITER_LINE, `$1‹${DELIMITER}›`);
}

/** {@link escapeUntrusted}, on a single line. */
export function escapeUntrustedLine(text: string): string {
  return withoutMarkup(text).replace(/\r?\n|[\u2028\u2029]/g, "\\n");
}

/** JSON that parses to exactly `value`. Characters that {@link escapeUntrusted} would change are written as escapes. */
export function escapeUntrustedJson(value: unknown, indent?: number): string {
  const json = JSON.stringify(value, null, indent);
  return escapeUntrusted(json).replace(
    /[‹\ufffd]/g,
    (_, at: number) => `\\u${json.charCodeAt(at).toString(16).padStart(4, "0")}`,
  );
}

/** Makes text safe between the double quotes of an attribute. */
export function attribute(text: string): string {
  return escapeUntrustedLine(text.replace(/[&<>"']/g, (character) => ENTITIES[character]!));
}

function withoutMarkup(text: string): string {
  return text.replace(FRAMING_TAG, "‹").replace(CONTROL, picture);
}

function picture(control: string): string {
  const code = control.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
}
