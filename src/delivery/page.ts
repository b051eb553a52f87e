import { decodeBody } from "../store/bodies.ts";

/** A part of a body. Its ends are offsets in the body's UTF-8. */
export interface Page {
  text: string;
  start: number;
  end: number;
}

/** Where a page starts, and how large it may be. */
export interface PageOptions {
  offset: number;
  /** No more bytes than this can fit. */
  maxBytes: number;
  fits: (page: Page) => boolean;
}

/** The longest page that fits. It splits no character, and holds at least one character if any is left. */
export function pageOf(body: Uint8Array, { offset, maxBytes, fits }: PageOptions): Page {
  const isInsideCodePoint = (at: number): boolean => ((body[at] ?? 0) & 0xc0) === 0x80;
  const boundaryBefore = (at: number): number => isInsideCodePoint(at) ? boundaryBefore(at - 1) : at;
  const boundaryAfter = (at: number): number => isInsideCodePoint(at) ? boundaryAfter(at + 1) : at;
  const start = boundaryBefore(offset);
  const upTo = (end: number): Page => ({ text: decodeBody(body.subarray(start, end)), start, end });
  if (body.length - start <= maxBytes && fits(upTo(body.length))) return upTo(body.length);

  let [fitting, tooFar] = [boundaryAfter(start + 1), Math.min(start + maxBytes + 1, body.length)];
  if (fitting >= body.length) return upTo(body.length);
  while (tooFar - fitting > 1) {
    const middle = Math.floor((fitting + tooFar) / 2);
    if (fits(upTo(boundaryBefore(middle)))) fitting = middle;
    else tooFar = middle;
  }
  // What a reader takes for one character, such as a flag or a CRLF, may be several code points.
  const longest = upTo(boundaryBefore(fitting));
  const { index } = new Intl.Segmenter().segment(upTo(boundaryAfter(longest.end + 1)).text)
    .containing(longest.text.length)!;
  return index === 0 ? longest : upTo(start + new TextEncoder().encode(longest.text.slice(0, index)).length);
}
