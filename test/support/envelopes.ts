/** One message as a model saw it. */
export interface Envelope {
  attributes: Record<string, string>;
  body: string;
  /** The command that its reminder gives for an answer, up to the text. */
  replyCommand?: string;
}

/** The envelopes in some text, in order. */
export function envelopesIn(text: string): Envelope[] {
  return text.split(/(?=<c2c event="message")/).flatMap((part) => {
    const match = /^<c2c (.*)>\n([^]*?)\n<\/c2c>([^]*)/.exec(part);
    if (!match) return [];
    return {
      attributes: Object.fromEntries(Array.from(match[1].matchAll(/(\w+)="([^"]*)"/g), (pair) => pair.slice(1))),
      body: match[2],
      replyCommand: /run: (c2c .*) "\.\.\."/.exec(match[3])?.[1],
    };
  });
}

/** The bodies of the envelopes in some text. */
export function bodiesIn(text: string): string[] {
  return envelopesIn(text).map(({ body }) => body);
}
