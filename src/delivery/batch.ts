import { bodyOf } from "../broker/bodies.ts";
import type { Copy } from "../broker/messages.ts";
import type { Store } from "../broker/store.ts";

/** One message of a batch. */
export interface Item {
  copy: Copy;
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
  /** The most characters it takes at once. */
  limit: number;
  /** The limit is in UTF-8 bytes. */
  countsBytes?: boolean;
  render: (copy: Copy, body: string) => string;
}

const PREVIEW_CHARACTERS = 2000;
const SEPARATOR_CHARACTERS = 2;

/** The first messages that fit a limit. One that could never fit comes as a preview, with the way to read it all. */
export function fitBatch(store: Store, copies: Iterable<Copy>, options: BatchOptions): Batch {
  const { limit, countsBytes, render } = options;
  const sizeOf = (text: string): number => countsBytes ? new TextEncoder().encode(text).length : text.length;
  const items: Item[] = [];
  let room = limit;
  for (const copy of copies) {
    const whole = bodyOf(store, copy.messageRow);
    if (whole === undefined) continue; // Ephemeral, and settled by someone else just now.
    const isPreview = whole.length > limit || sizeOf(render(copy, whole)) > limit;
    const body = isPreview ? preview(copy, whole.slice(0, Math.min(PREVIEW_CHARACTERS, limit / 4))) : whole;
    const text = render(copy, body);
    if (sizeOf(text) > room && items.length > 0) return { items, hasMore: true };
    room -= sizeOf(text) + SEPARATOR_CHARACTERS;
    items.push({ copy: { ...copy, previewed: isPreview && copy.ephemeral ? 1 : 0 }, body, isPreview, text });
  }
  return { items, hasMore: false };
}

function preview(copy: Copy, start: string): string {
  return `${start.toWellFormed()}\n… (the start of ${copy.bytes} bytes; \`c2c read ${copy.messageId}\` prints it whole)`;
}
