import type { Client } from "./client.ts";

// Mail may fill this share of the output, which leaves room for c2c's own remarks.
const SHARE_FOR_MAIL = 0.9;
// pi and OpenCode also cut output at 2,000 lines. At this size for a line feed, their limit of 10,000 covers that too.
const LINE_FEED_SIZE = 5;

/** How much of a command's or a tool's output may be mail, by {@link outputSize}, before a client cuts it short. */
export function roomForMail({ shellOutputLimit }: Pick<Client, "shellOutputLimit">): number {
  return Math.floor(shellOutputLimit * SHARE_FOR_MAIL);
}

/** The size of some output by the strictest measure, since clients count characters, bytes or lines. */
export function outputSize(text: string): number {
  const lineFeeds = text.length - text.replaceAll("\n", "").length;
  return new TextEncoder().encode(text).length + lineFeeds * (LINE_FEED_SIZE - 1);
}
