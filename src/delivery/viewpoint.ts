import type { Context } from "../identity/context.ts";
import { readText } from "../platform/files.ts";
import { repositoryOfHead } from "../platform/git_head.ts";
import { type Copy, type Message, SYSTEM, uniqueShortId } from "../store/messages.ts";
import { checkProof } from "../store/proofs.ts";
import type { Store } from "../store/store.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import type { Item } from "./batch.ts";
import type { Client } from "./client.ts";
import type { Letter } from "./envelope.ts";

/** Who is about to read some mail. It comes from the reader's own process, and not from the store. */
export interface Viewpoint {
  /** The ids of the reading session, by which the user's word names its recipient. */
  sessionIds: readonly string[];
  /** Its repository, by which the user's to-do names its queue. */
  repository(): string;
  /** The branch that it is on. */
  branch(): string | undefined;
  /** Whether its client was set up before a command existed, and would ask the person before running that. */
  lacks(command: "reply" | "todo"): boolean;
}

const LONGEST_SHOWN = 100;
const MOST_SHOWN = 5;

/** The viewpoint of the session that a call, a hook or a receiver serves. */
export function viewpointOf(
  context: Context,
  { client, sessionId }: { client?: Client; sessionId?: string } = {},
): Viewpoint {
  const { isProxy, peerId } = context.options;
  const isOwnInbox = !isProxy && (peerId === undefined || context.options.sessionId !== undefined);
  return {
    get sessionIds(): string[] {
      const ids = sessionId ? [sessionId, context.env("C2C_MCP_SESSION_ID")] : [isOwnInbox && context.statedSessionId];
      return ids.filter((id): id is string => Boolean(id));
    },
    repository: () => repositoryOfHead(context.headFile),
    branch: () => context.branch,
    lacks(command: string): boolean {
      const path = client?.approvalsFile?.(context.env);
      try {
        const rules = (path && readText(path)) ?? "";
        return /(c2c |")ack\b/.test(rules) && !new RegExp(`(c2c |")${command}\\b`).test(rules);
      } catch {
        return false; // The mail must go out, whatever is wrong with the client's settings.
      }
    },
  };
}

/** A copy, whose whole body is `body`, as it looks from a viewpoint. */
export function letterOf(
  store: Store,
  copy: Copy,
  { body, viewpoint }: { body: string; viewpoint?: Viewpoint },
): Letter {
  const readers = viewpoint?.sessionIds ?? [];
  const isQueued = copy.intent === "todo" && readers.length > 0;
  const proof = viewpoint && checkProof(store, copy, { body, readers: isQueued ? [viewpoint.repository()] : readers });
  return {
    copy,
    id: uniqueShortId(store, copy.messageId),
    inReplyTo: copy.replyTo === null ? undefined : uniqueShortId(store, copy.replyTo),
    branch: copy.branch !== null && copy.branch !== viewpoint?.branch() ? copy.branch : undefined,
    isUsersWord: proof !== undefined,
    isRepeat: copy.attempts > 0 || proof === "repeat",
    takesReply: whyNoReply(copy) === undefined && copy.senderId !== copy.peerId && copy.intent !== "result" &&
      copy.intent !== "todo",
  };
}

/** Why nobody would get a reply to a message, if that is so. */
export function whyNoReply({ fromAlias, senderId, isFromScript, room }: Message): string | undefined {
  if (fromAlias === SYSTEM) return "it is a notice of c2c's own";
  if (isFromScript) return room ? undefined : `${fromAlias} is a script, which has no inbox`;
  return senderId === null && fromAlias.includes("@") ? `${fromAlias} is no agent of a paired machine` : undefined;
}

/** Some mail for the person to glance at, a line for each message. */
export function glanceAt(items: readonly Pick<Item, "copy" | "body">[]): string {
  const lines = items.slice(0, MOST_SHOWN).map(({ copy: { fromAlias, room }, body }) => {
    const text = body.slice(0, 10 * LONGEST_SHOWN).replace(/\s+/g, " ").trim();
    const start = text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN).toWellFormed()}…` : text;
    return escapeUntrustedLine(`${fromAlias}${room ? ` in #${room}` : ""}: ${start}`);
  });
  return [...lines, ...items.length > MOST_SHOWN ? [`and ${items.length - MOST_SHOWN} more`] : []].join("\n");
}
