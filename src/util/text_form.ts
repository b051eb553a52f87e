import { shellCommand } from "./shell.ts";

/**
 * How a model is taught to give c2c free text, so that the text arrives unchanged and runs nothing. `quotes` is for a
 * client that cannot run a here-document, or asks the person first.
 */
export type TextForm = "tool" | "heredoc" | "quotes";

/** How one session is taught to answer. */
export interface Teaching {
  form: TextForm;
  /** Its client would ask the person before running `c2c reply`. */
  lacksReply?: boolean;
  /** Whether it would ask before `c2c todo`. Finding out reads a file, and most mail is no to-do. */
  lacksTodo?(): boolean;
}

/** Something that takes free text, as a command and as a tool. */
export interface TextAction {
  /** The command's words, up to the text. */
  command: readonly string[];
  tool: string;
  /** The tool's arguments, but for the text. */
  input: Record<string, string>;
  /** The argument that takes the text. */
  textField: string;
}

/** What ends the here-documents that c2c teaches. */
export const DELIMITER = "END_MAIL";

// Codex's rules do not match a command with the shorter '\'', which then fails in a read-only session.
const QUOTE_ESCAPE = `with each ' in TEXT written '"'"'`;

/** The form that works in every shell of a client. */
export function shellFormOf(client: { needsQuotedText?: boolean } | undefined): TextForm {
  return client?.needsQuotedText ? "quotes" : "heredoc";
}

/** The action that sends to an alias. */
export function sendAction(alias: string): TextAction {
  return { command: ["c2c", "send", alias], tool: "send", input: { to_alias: alias }, textField: "content" };
}

/** The action that answers a message. `ack` does the same, and has been pre-approved for longer. */
export function replyAction(id: string, { lacksReply }: Pick<Teaching, "lacksReply"> = {}): TextAction {
  const command = ["c2c", lacksReply ? "ack" : "reply", ...id.startsWith("-") ? ["--"] : [], id];
  return { command, tool: "reply", input: { id }, textField: "content" };
}

/** What the holder of a to-do is to do, on one line. `reply` and `decline` do the same as `todo done` and `todo drop`. */
export function todoInstruction(id: string, teaching: Teaching): string {
  const { form } = teaching,
    lacksTodo = teaching.lacksTodo?.() ?? teaching.lacksReply,
    asReply = replyAction(id, teaching);
  const action = lacksTodo ? asReply : { ...asReply, command: ["c2c", "todo", "done", id] };
  const drop = nameOf(form, lacksTodo || form === "tool" ? "decline" : "todo drop");
  return `This to-do is yours. Only once its work is done, ${instruction(form, action)}. ${drop} gives it back.`;
}

/**
 * An instruction with the whole call to fill in. It may hold the delimiter's line, so a model that quotes it in a
 * here-document ends that early: put nothing after it that a shell could run.
 */
export function template(form: TextForm, action: TextAction): string {
  if (form === "heredoc") return `run:\n${hereDocumentStart(action.command)}\nTEXT\n${DELIMITER}`;
  if (form === "quotes") return `run this, ${QUOTE_ESCAPE}:\n${quotedCommand(action.command)}`;
  return instruction(form, action);
}

/** Like {@link template}, but on one line, so that it is safe to quote in a here-document. */
export function instruction(form: TextForm, { command, tool, input, textField }: TextAction): string {
  if (form === "tool") return `call c2c_${tool} ${JSON.stringify(input).slice(0, -1)},"${textField}":TEXT}`;
  return shellInstruction(form, command);
}

/** {@link instruction}, for a command that may have no tool. */
export function shellInstruction(form: Exclude<TextForm, "tool">, command: readonly string[]): string {
  if (form === "quotes") return `run \`${quotedCommand(command)}\`, ${QUOTE_ESCAPE}`;
  return `run \`${hereDocumentStart(command)}\` with your text as the here-document`;
}

/** What a model that uses this form calls one of c2c's actions. */
export function nameOf(form: TextForm, action: string): string {
  return form === "tool" ? `c2c_${action}` : `\`c2c ${action}\``;
}

/** Whether a text was cut short because it quoted a whole {@link template}, whose delimiter ended the here-document. */
export function isCutAtDelimiter(text: string): boolean {
  const start = text.lastIndexOf(`<<'${DELIMITER}'\n`);
  return start >= 0 && !text.includes(DELIMITER, text.indexOf("\n", start));
}

function hereDocumentStart(command: readonly string[]): string {
  const end = command.indexOf("--");
  // After `--`, a dash is text.
  const words = end < 0 ? [...command, "-"] : command.toSpliced(end, 0, "--stdin");
  return `${shellCommand(words)} <<'${DELIMITER}'`;
}

// The command gets a `--`, since the text may start with a dash.
function quotedCommand(command: readonly string[]): string {
  return `${shellCommand(command.includes("--") ? command : [...command, "--"])} 'TEXT'`;
}
