import { UserError } from "./errors.ts";

// Room for the largest body with every character escaped.
const MAX_LINE_CHARACTERS = 16 * 1024 * 1024;

/** The lines of a stream of UTF-8, without their ends. */
export async function* lines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = "";
  for await (const chunk of stream) {
    const [first, ...rest] = decoder.decode(chunk, { stream: true }).split("\n");
    partial += first;
    if (partial.length > MAX_LINE_CHARACTERS) {
      throw new UserError(`A line of input is over the limit of ${MAX_LINE_CHARACTERS} characters: send less at once`);
    }
    for (const next of rest) {
      yield partial.replace(/\r$/, "");
      partial = next;
    }
  }
  if (partial) yield partial;
}
