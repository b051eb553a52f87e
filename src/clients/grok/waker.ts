import type { Client, Waker, WakeResult } from "../../delivery/client.ts";
import { POINTER } from "../../delivery/envelope.ts";
import { paneWaker } from "../../delivery/pane/waker.ts";
import { dueMail } from "../../delivery/policy/due.ts";
import { mailForPrompt } from "../../delivery/turn/handover.ts";
import { viewpointOf } from "../../delivery/viewpoint.ts";
import type { Context } from "../../identity/context.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import { processField } from "../../platform/processes.ts";
import { outputOf } from "../../platform/run_program.ts";
import { bodyOf } from "../../store/bodies.ts";
import type { Copy } from "../../store/messages.ts";
import { type Peer, peerById, type WakeRoute } from "../../store/peers.ts";
import { leaderSocket } from "./folder.ts";
import { Leader, LeaderError } from "./leader.ts";
import { screen } from "./screen.ts";
import { OUTPUT_LIMIT, stateOf } from "./state.ts";

const RETRY_MS = 3000;
const MORE_THAN_A_PROMPT_HOLDS = 50;
// Grok reads each file that a prompt names in one of these ways, and asks nobody.
const ATTACHES_A_FILE = /@|\[Image|file:\/\//i;
const SKIPS_THE_WELCOME = /^(-[scr]|--(session-id|continue|resume))(=|$)/;

/** Wakes a session through its leader if it has one, and else through its pane. */
export function grokWaker(context: Context<Client>, started: Peer): Waker | undefined {
  const { store, env } = context;
  if (!stateOf(started).isLed || started.pid === null) return paneWaker(context, started, screen);

  // On the welcome screen, a prompt from the leader would run unseen, and so would a request for approval.
  let isWelcoming = !context.processes.get(started.pid)?.words.some((word) => SKIPS_THE_WELCOME.test(word));
  const isOnWelcome = (): boolean => isWelcoming &&= stateOf(peerById(store, started.id)).isFirst === true;
  const pane = isOnWelcome() ? paneWaker(inPaneOf(context, started.pid), started, screen) : undefined;
  let leader: Leader | undefined;

  return {
    get route(): WakeRoute {
      return isOnWelcome() ? pane?.route ?? "awaiting_prompt" : "leader";
    },
    needs: { network: true },
    hasAgentGone: pane?.hasAgentGone ?? watchProcess(started.pid),
    isHoldingBack: (peer) => isOnWelcome() ? !pane || pane.isHoldingBack?.(peer) === true : leader?.isOpen === true,
    async wake(pointer, peer): Promise<WakeResult> {
      if (pane && isOnWelcome()) return await pane.wake(pointer, peer);
      try {
        leader = await Leader.connect(leaderSocket(env));
        await leader.prompt(peer.nativeId!, mailFor(context, peer));
        return { type: "sent" };
      } catch (error) {
        if (!(error instanceof LeaderError)) throw error;
        return { type: "retry", afterMs: RETRY_MS, reason: error.message };
      }
    },
  };
}

/** The mail that the prompt carries, or the pointer if some of the mail is safer to hand over through hooks. */
function mailFor(context: Context<Client>, { id, nativeId }: Peer): string {
  const { store } = context;
  const viewpoint = viewpointOf(context, { client: context.client("grok"), sessionId: nativeId! });
  return store.write(() => {
    const peer = peerById(store, id);
    const isForHooks = ({ ephemeral, fromAlias, branch, messageRow }: Copy): boolean =>
      Boolean(ephemeral) || ATTACHES_A_FILE.test(`${fromAlias} ${branch} ${bodyOf(store, messageRow)}`);
    if (dueMail(store, peer, "turn").take(MORE_THAN_A_PROMPT_HOLDS).some(isForHooks)) return POINTER;
    return mailForPrompt(store, peer, { limit: OUTPUT_LIMIT, form: "heredoc", viewpoint }) || POINTER;
  });
}

/** A leader's variables name the pane of the terminal that started it, so the session's own is sought on that server. */
function inPaneOf(context: Context, pid: number): Context {
  const socket = context.env("TMUX")?.replace(/,\d+,-?\d+$/, "");
  const tty = processField(pid, "terminal");
  const panes = socket && outputOf("tmux", { args: ["-S", socket, "list-panes", "-aF", "#{pane_id} #{pane_tty}"] });
  const pane = panes?.split("\n").find((line) => line.endsWith(` /dev/${tty}`))?.split(" ")[0];
  // herdr is left out, since there nothing would show that the pane is another session's.
  const env = (name: string): string | undefined =>
    name === "TMUX_PANE" ? pane : name.startsWith("HERDR_") ? undefined : context.env(name);
  return context.fork({ env });
}
