/** What a subagent is told in place of its parent's mail. */
export const NO_INBOX = "A subagent has no inbox: that mail is for the session that started you";

const QUOTED_TEXT = /'[^']*'|"[^"]*"/g;
const INBOX_COMMAND = /\bc2c +(?:poll|wait|ack)-inbox\b([^;&|\n]*)/g;
const PEEKS_OR_NAMES_AN_INBOX = / (--peek|--alias|--session-id|-[pas])\b/;

/**
 * Whether a shell script would take the mail of the session that runs it, which a subagent must not. This catches a
 * model's mistake, and is no defence against a disguised command.
 */
export function takesOwnMail(script: string): boolean {
  // A message's text may mention these commands.
  const commands = script.split("<<", 1)[0]!.replace(QUOTED_TEXT, "");
  return !commands.includes("C2C_MCP_SESSION_ID=") &&
    commands.matchAll(INBOX_COMMAND).some(([, flags]) => !PEEKS_OR_NAMES_AN_INBOX.test(flags!));
}
