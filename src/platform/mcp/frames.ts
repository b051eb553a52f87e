import { UserError } from "../../util/errors.ts";

// Room for the largest body with every character escaped.
const MAX_FRAME_BYTES = 16 * 1024 * 1024;
const LINE_FEED = 0x0a;

/** The messages in a stream: a line each, or a body of `Content-Length` bytes after a blank line. */
export async function* frames(input: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  let parts: Uint8Array[] = [];
  let size = 0;
  let announced: number | undefined;
  let isInBody = false;
  const takeText = (): string => {
    const decoder = new TextDecoder();
    const text = parts.map((part) => decoder.decode(part, { stream: true })).join("").trim();
    [parts, size] = [[], 0];
    return text;
  };

  for await (let chunk of input) {
    while (chunk.length > 0) {
      const end = isInBody ? announced! - size : chunk.indexOf(LINE_FEED) + 1 || Infinity;
      const part = chunk.subarray(0, end);
      const isWhole = part.length === end;
      chunk = chunk.subarray(part.length);
      parts.push(part);
      size += part.length;
      if (Math.max(size, announced ?? 0) > MAX_FRAME_BYTES) {
        throw new UserError(`A message is over the limit of ${MAX_FRAME_BYTES} bytes: send less at once`);
      }
      if (!isWhole) continue;

      const text = takeText();
      const length = /^content-length: *(\d+)$/i.exec(text)?.[1];
      if (isInBody) [announced, isInBody] = [undefined, false];
      else if (length !== undefined) announced = Number(length);
      else if (announced !== undefined) isInBody = text === ""; // Other headers pass unread.
      if (announced === undefined && text) yield text;
    }
  }
  const last = takeText();
  if (last) yield last;
}
