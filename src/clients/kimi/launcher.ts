import { dispatch, signatureOf } from "../../delivery/dispatch.ts";
import { startReceiver } from "../../delivery/receiver/detached.ts";
import { humanPeer, peerById } from "../../store/peers.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { resuming, withoutChoice } from "../../supervisor/conversation_options.ts";
import type { Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { mayType } from "./state.ts";
import { agentsFolder } from "./wire.ts";

const CHOOSES_A_SESSION = {
  pattern: /^(-[cCSr]|--(continue|session|resume)(=|$))/,
  withValue: ["-S", "--session", "-r", "--resume"],
};
// A resumed session keeps its agent, and Kimi refuses a command line that names both a session and an agent.
const CHOOSES_AN_AGENT = { pattern: /^--agent(-file)?(=|$)/, withValue: ["--agent", "--agent-file"] };

/** Runs Kimi as a managed instance, which can be woken before its first prompt. */
export const launcher: Launcher = { program: "kimi", prepare };

function prepare(request: LaunchRequest): Launch {
  const { context, peer, model, prompt, resume } = request;
  const { store, env } = context;
  const saved = resume?.nativeId && agentsFolder(env, resume.nativeId) ? resume.nativeId : undefined;
  const { args: given, conversation: session } = resuming(request, { saved, options: CHOOSES_A_SESSION });
  const args = session ? withoutChoice(given, CHOOSES_AN_AGENT) : given;
  if (!mayType(env) || !(env("TMUX") ?? env("HERDR_PANE_ID"))) {
    request.note("Only typing into a tmux or herdr pane can wake Kimi, so here mail waits for your next prompt");
  }
  // Kimi's own --prompt runs one turn and exits.
  if (prompt) {
    const signature = signatureOf(context, humanPeer(store));
    store.write(() =>
      dispatch(store, { ...signature, input: { content: prompt }, kind: "direct", recipients: [peer] })
    );
  }
  return {
    args: [...(session ? ["--session", session] : []), ...(model ? ["--model", model] : []), ...args],
    isBusy: () => isInTurn(peerById(store, peer.id).turn),
    // A fresh Kimi fires no hook until its first prompt. This receiver serves until that hook starts the session's own.
    async accompany(): Promise<void> {
      if (!session) await startReceiver(context.client(peer.client)!, peer)?.[Symbol.asyncDispose]();
    },
  };
}
