import { UserError } from "./errors.ts";

const MAX_ALIAS_LENGTH = 64;
const MAX_SESSION_ID_LENGTH = 128;

/** Whether a name can be part of a file's name without leading anywhere else. */
export function isFileNameSafe(name: string): boolean {
  return /^[\w-][\w.-]*$/.test(name) && name.length <= MAX_SESSION_ID_LENGTH;
}

/** Quotes what a user typed for an error message, cut short and with nothing in it that a terminal would obey. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

/** Checks a session id once, at the edge, so that inner code can build paths from it. */
export function parseSessionId(text: string): string {
  if (isFileNameSafe(text) && !text.includes("..") && text !== "human") return text;
  throw new UserError(
    `Cannot use the session id ${quoted(text)}: give 1 to ${MAX_SESSION_ID_LENGTH} letters, digits or ._- ` +
      `with no leading dot and no "..", other than "human"`,
  );
}

/** Checks the form of an alias. */
export function parseAlias(text: string): string {
  if (isFileNameSafe(text) && text.length <= MAX_ALIAS_LENGTH) return text;
  throw new UserError(
    `Cannot use the alias ${quoted(text)}: give 1 to ${MAX_ALIAS_LENGTH} letters, digits or ._- with no leading dot`,
  );
}

/** An address without the @ that a mention puts before it. */
export function bareName(address: string): string {
  return address.replace(/^@(?=[\w-])/, "");
}

/** Checks the form of a room's name. */
export function parseRoomName(text: string): string {
  if (/^[\w-]{1,128}$/.test(text)) return text;
  throw new UserError(`Cannot use the room id ${quoted(text)}: give 1 to 128 letters, digits, _ or -`);
}

/** Whether git allows a name for a branch, which also makes it safe as a part of a path and as an argument. */
export function isBranchName(name: string): boolean {
  return !/[\p{Cc} ~^:?*[\\]|\.\.|@\{|^-|(^|\/)(\.|\/|$)|\.$|\.lock(\/|$)|^(@|HEAD)$/u.test(name);
}

/** Whether two aliases are the same one. */
export function sameAlias(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** The room that everyone is in unless they choose otherwise. */
export const DEFAULT_ROOM = "swarm-lounge";
