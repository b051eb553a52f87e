import { bodyOf } from "../store/bodies.ts";
import { type Copy, SYSTEM } from "../store/messages.ts";
import type { Store } from "../store/store.ts";
import type { Letter } from "./envelope.ts";
import { letterOf, type Viewpoint } from "./viewpoint.ts";

/** One message of a batch. */
export interface Item {
  copy: Copy;
  letter: Letter;
  /** The body, or a preview of it. */
  body: string;
  isPreview: boolean;
  /** The body as the reader will see it. */
  text: string;
}

/** As much mail as a reader can take at once. */
export interface Batch {
  items: Item[];
  /** More was due than fitted. */
  hasMore: boolean;
}

/** How a reader takes mail. */
export interface BatchOptions {
  /** The most characters that the reader takes at once. */
  limit: number;
  /** A lower limit for a batch that holds an ephemeral body, which would be lost with whatever is cut off. */
  ephemeralLimit?: number;
  /** Replaces each ephemeral body with how to read it, for a destination that may truncate or keep the text. */
  withholdsEphemeral?: boolean;
  /** How text counts against the limits; by default, in characters. */
  sizeOf?: (text: string) => number;
  viewpoint?: Viewpoint;
  render: (item: Pick<Item, "copy" | "letter" | "body">) => string;
}

const PREVIEW_CHARACTERS = 2000;
const SEPARATOR = "\n\n";

/**
 * The first messages that fit a limit. A message that could never fit comes as a preview, with the way to read it all.
 */
export function fitBatch(store: Store, copies: Iterable<Copy>, options: BatchOptions): Batch {
  const { ephemeralLimit = Infinity, withholdsEphemeral, sizeOf = (text) => text.length, render } = options;
  const items: Item[] = [];
  let { limit } = options, used = 0;
  for (const copy of copies) {
    const whole = bodyOf(store, copy.messageRow);
    if (whole === undefined) continue; // Ephemeral, and settled by someone else just now.
    const letter = letterOf(store, copy, { body: whole, viewpoint: options.viewpoint });
    if (copy.ephemeral) limit = Math.min(limit, ephemeralLimit);
    const ownLimit = copy.ephemeral ? limit : options.limit;
    // A ping is ephemeral only to stay out of the history.
    const isWithheld = Boolean(withholdsEphemeral && copy.ephemeral) && copy.fromAlias !== SYSTEM;
    const fits = (body: string): boolean =>
      body.length <= ownLimit && sizeOf(render({ copy, letter, body })) <= ownLimit;
    const isPreview = isWithheld || !fits(whole);
    const body = isWithheld ? pointerTo(copy) : isPreview ? preview(copy, whole, { limit: ownLimit, fits }) : whole;
    const text = render({ copy, letter, body });
    used += sizeOf(text);
    if (used > limit && items.length > 0) return { items, hasMore: true };
    used += sizeOf(SEPARATOR);
    items.push({ copy: { ...copy, previewed: isPreview && copy.ephemeral ? 1 : 0 }, letter, body, isPreview, text });
  }
  return { items, hasMore: false };
}

/** The start of a body. Escapes and wide characters can make it too large, so it is halved until it fits. */
function preview(copy: Copy, whole: string, { limit, fits }: { limit: number; fits(body: string): boolean }): string {
  for (let length = Math.min(PREVIEW_CHARACTERS, Math.floor(limit / 4));; length >>= 1) {
    const start = whole.slice(0, length).replace(/\p{Surrogate}$/u, "");
    const body = `${start}\n… (the start of ${copy.bytes} bytes; \`c2c read ${copy.messageId}\` shows all of it)`;
    if (length === 0 || fits(body)) return body;
  }
}

function pointerTo({ bytes, messageId }: Copy): string {
  return `(an ephemeral message of ${bytes} bytes; \`c2c read ${messageId}\` shows it)`;
}
