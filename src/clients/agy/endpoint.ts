import type { Context } from "../../identity/context.ts";
import { makePrivateFolder, removeFile, writeDurably } from "../../platform/files.ts";
import { isSameProcess } from "../../platform/pid_space.ts";
import { isRow, number, rowsIn, text } from "../../platform/rows.ts";
import { ring } from "../../store/doorbell.ts";
import { type Peer, peerBySession } from "../../store/peers.ts";
import { messageOf } from "../../util/errors.ts";
import { isFileNameSafe } from "../../util/names.ts";

/** How to reach the server of one launch of agy. Releases before 1.2 have no token. */
export interface Endpoint {
  address: string;
  token: string;
}

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\]):\d{1,5}$/;
const TOKEN = /^[!-~]{0,1024}$/;

/** The private folder of what c2c keeps on a conversation. */
export function conversationFolder({ roots }: Context, conversation: string): string {
  return `${roots.storeFolder}/agy/${conversation}`;
}

/** The endpoint that a session's present launch has handed over. */
export function endpointOf(context: Context, peer: Peer): Endpoint | undefined {
  const [row] = peer.nativeId === null ? [] : rowsIn(fileOf(context, peer.nativeId));
  if (!isRow(row)) return undefined;
  const launch = {
    pid: number(row, "pid") ?? null,
    pidStart: number(row, "pid_start") ?? null,
    pidSpace: text(row, "pid_space") ?? null,
  };
  return isSameProcess(peer, launch) ? usable(text(row, "ls_address"), text(row, "csrf_token")) : undefined;
}

/** Drops an endpoint that does not work, or whose agy has gone. */
export function forgetEndpoint(context: Context, { nativeId }: Peer): void {
  if (nativeId !== null) removeFile(fileOf(context, nativeId));
}

/** Keeps the endpoint in the caller's variables, unless they are those of an outer agy's conversation. */
export function keepEndpoint(context: Context, peer: Peer): void {
  const { env, store } = context, { nativeId, pid, pidStart, pidSpace } = peer;
  const endpoint = usable(env("ANTIGRAVITY_LS_ADDRESS"), env("ANTIGRAVITY_CSRF_TOKEN"));
  if (!endpoint || nativeId === null || (env("ANTIGRAVITY_CONVERSATION_ID") ?? nativeId) !== nativeId) return;
  const known = endpointOf(context, peer);
  // A hook may get the address without the token.
  if (known?.address === endpoint.address && [known.token, ""].includes(endpoint.token)) return;
  const { address: ls_address, token: csrf_token } = endpoint;
  const row = { ls_address, conversation_id: nativeId, csrf_token, pid, pid_start: pidStart, pid_space: pidSpace };
  makePrivateFolder(conversationFolder(context, nativeId));
  writeDurably(fileOf(context, nativeId), new TextEncoder().encode(`${JSON.stringify(row)}\n`));
  ring(store, peer.id);
}

/** {@link keepEndpoint} for a command that agy runs, since agy shows its token only to such commands. */
export function keepShellsEndpoint(context: Context): void {
  const conversation = context.env("ANTIGRAVITY_CONVERSATION_ID");
  if (!conversation || !isFileNameSafe(conversation)) return;
  try {
    const peer = peerBySession(context.store, conversation);
    if (peer) context.store.write(() => keepEndpoint(context, peer));
  } catch (error) {
    context.note(`warning: mail may not wake this session: ${messageOf(error)}`);
  }
}

function usable(address = "", token = ""): Endpoint | undefined {
  return LOOPBACK.test(address) && TOKEN.test(token) ? { address, token } : undefined;
}

function fileOf(context: Context, conversation: string): string {
  return `${conversationFolder(context, conversation)}/agy-env.json`;
}
