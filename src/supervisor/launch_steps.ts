// What several launchers need.
import { dispatch, signatureOf } from "../delivery/dispatch.ts";
import { makePrivateFolder, writeDurably } from "../platform/files.ts";
import { humanPeer } from "../store/peers.ts";
import { dirname } from "../util/paths.ts";
import type { LaunchRequest } from "./launcher.ts";

/** Sends the kickoff prompt as mail, for a client that takes a prompt only to answer it and exit. */
export function mailPrompt({ context, peer, prompt }: LaunchRequest): void {
  if (!prompt) return;
  const { store } = context, signature = signatureOf(context, humanPeer(store));
  store.write(() => dispatch(store, { ...signature, input: { content: prompt }, kind: "direct", recipients: [peer] }));
}

/** Writes files that only their owner can read, with their folders. */
export function writeFiles(files: readonly { path: string; text: string }[]): void {
  for (const { path, text } of files) {
    makePrivateFolder(dirname(path));
    writeDurably(path, new TextEncoder().encode(text));
  }
}

/** Warns that only its pane can wake a client, unless it has one. */
export function noteMissingPane({ context: { env }, note }: LaunchRequest, title: string): void {
  if (env("TMUX") ?? env("HERDR_PANE_ID")) return;
  note(`Only typing into a tmux or herdr pane can wake ${title}, so here mail waits for your next prompt`);
}
