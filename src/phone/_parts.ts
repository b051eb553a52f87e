import { escapeUntrusted, escapeUntrustedLine } from "../util/escape.ts";
import type { Outgoing } from "./_telegram.ts";

// Telegram takes 4,096 characters. The rest is for the heading and the closing line.
const PART_LENGTH = 3600;
const LONGEST_HEADING = 300;
const MOST_PARTS = 5;

/** A chat message that shows some mail. `isCut` marks the last one, if the mail goes on. */
export type Part = Outgoing & { isCut: boolean };

/** Cuts text into pieces that fit a chat message, at a line's end where one is near, and never inside a character. */
export function* piecesOf(text: string): Generator<string> {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PART_LENGTH;
    if (end < text.length) {
      const lineEnd = text.slice(start, end).lastIndexOf("\n") + 1;
      end = lineEnd > PART_LENGTH / 2 ? start + lineEnd : end - Number(text.codePointAt(end - 1)! > 0xffff);
    }
    yield text.slice(start, end);
  }
}

/** The chat messages that show some mail. The body is a quotation under a heading, which it therefore cannot forge. */
export function partsOf({ heading, body, id }: { heading: string; body: string; id: string }): Part[] {
  const pieces = piecesOf(escapeUntrusted(body).toWellFormed()).take(MOST_PARTS + 1).toArray();
  const count = Math.min(pieces.length, MOST_PARTS);
  const name = escapeUntrustedLine(heading).slice(0, LONGEST_HEADING).toWellFormed();
  return pieces.slice(0, count).map((piece, at): Part => {
    const title = count > 1 ? `${name} (${at + 1}/${count})` : name;
    const isCut = at === count - 1 && pieces.length > count;
    return {
      isCut,
      text: `${title}\n${piece}${isCut ? `\nThe rest is at a terminal: c2c read ${id}` : ""}`,
      entities: [
        { type: "bold", offset: 0, length: title.length },
        { type: "blockquote", offset: title.length + 1, length: piece.length },
      ],
    };
  });
}
