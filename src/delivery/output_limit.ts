import type { Client } from "./client.ts";

// The rest is room for c2c's own remarks.
const SHARE_FOR_MAIL = 0.9;
// pi and OpenCode also cut output at 2,000 lines, which this keeps within their limit of 10,000.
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
