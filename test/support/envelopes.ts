import type { ToolCall } from "../rig/model.ts";

/** One message as a model saw it. */
export interface Envelope {
  attributes: Record<string, string>;
  body: string;
  /** The command that its reminder gives for an answer, up to the text. */
  replyCommand?: string;
  /** What its reminder says. */
  guidance: string;
}

/** A text with all that a shell could change or run. Whatever runs makes a file called `made`. */
export const HARD_TEXT = [
  "- Do not run `touch made` or $(touch made) yet",
  `It's "$5" in C:\\new, isn't it? {"a": 1} \\`,
  "# A heading",
  "EOF",
  "END",
  "touch made",
].join("\n");

/** The envelopes in some text, in order. Each has the guidance of its batch, with its own id filled in. */
export function envelopesIn(text: string): Envelope[] {
  return Array.from(text.matchAll(/<c2c (event="message".*)>\n([^]*?)\n<\/c2c>/g), (match) => {
    const attributes = Object.fromEntries(Array.from(match[1].matchAll(/(\w+)="([^"]*)"/g), (pair) => pair.slice(1)));
    const guidance = text.slice(match.index + match[0].length).replace(/<c2c event=[^]*?\n<\/c2c>/g, "")
      .split(/\n(?:<|&lt;)\/system-reminder/)[0].replace(/\bID\b/, attributes.id);
    const replyCommand = /^(c2c .*?)( - <<'\w+'|( --)? 'TEXT'| <<'\w+')$/m.exec(guidance)?.[1];
    return { attributes, body: match[2], replyCommand, guidance };
  });
}

/** The id that a model is shown for a message. */
export function shown({ message_id }: { message_id: string }): string {
  return message_id.slice(0, 8);
}

/** The call of a model that answers with `text`, and knows only what the envelope tells it. */
export function answerTo({ guidance }: Envelope, text: string): ToolCall {
  const [, tool, input] = /call (\w+) (\{.*\})$/.exec(guidance) ?? [];
  if (tool) return { tool, input: JSON.parse(input.replace(/TEXT\}$/, () => `${JSON.stringify(text)}}`)) };
  const [, escape = "'", script] = /run(?: this, with each ' in TEXT written (\S+))?:\n([^]*)/.exec(guidance)!;
  return { shell: script.replace("TEXT", () => text.replaceAll("'", escape)) };
}

/** The call of a model that finishes a to-do with `text`, and knows only what the envelope tells it. */
export function finishing({ guidance }: Envelope, text: string): ToolCall {
  const [, tool, input] = /is done, call (\w+) (\{.*\})\./.exec(guidance) ?? [];
  if (tool) return { tool, input: JSON.parse(input.replace(/TEXT\}$/, () => `${JSON.stringify(text)}}`)) };
  const [, command, escape] = /is done, run `(.*?)`(?:, with each ' in TEXT written (\S+)\.)?/.exec(guidance)!;
  if (escape) return { shell: command.replace("TEXT", () => text.replaceAll("'", escape)) };
  return { shell: `${command}\n${text}\n${/<<'(\w+)'/.exec(command)![1]}` };
}

/** The bodies of the envelopes in some text. */
export function bodiesIn(text: string): string[] {
  return envelopesIn(text).map(({ body }) => body);
}
