import type { Context } from "../../identity/context.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { settingsFor } from "../../store/settings.ts";
import { isInTurn } from "../../store/turn_states.ts";
import { Backoff } from "../../util/backoff.ts";
import { sleep } from "../../util/wait.ts";
import type { Waker, WakeResult } from "../client.ts";
import { herdrPane } from "./herdr.ts";
import { isNudge, NUDGE } from "./nudge.ts";
import { parseScreen, type ScreenReader } from "./screen.ts";
import type { Terminal } from "./terminal.ts";
import { tmuxPane } from "./tmux.ts";

// An Enter that comes with the text counts as part of the paste.
const PAUSE_BEFORE_ENTER_MS = 350;
const LOOKS_FOR_THE_PASTED_LINE = 6;
const RETRIES = { firstMs: 500, longestMs: 4000 };

type Composer = { draft: string; isInUse?: boolean } | { obstacle: string };

/** A waker that can also read its pane. It does one thing at a time. */
export interface PaneWaker extends Waker {
  /** Whether the composer is there, with no dialog. */
  showsComposer(): Promise<boolean>;
  /** The text on the screen while a dialog is open. */
  dialogScreen(): Promise<string | undefined>;
}

/**
 * The wake of last resort: it types one fixed line, and only when it is sure that nothing else would take the keys.
 * Gives `undefined` for a session that is in no pane. Once made, the waker needs no permission to run programs.
 */
export function paneWaker(context: Context, peer: Peer, reader: ScreenReader): PaneWaker | undefined {
  const { store, env } = context;
  if (peer.pid === null) return undefined;
  // If both tmux and herdr are present, herdr is the outer terminal, so tmux is tried first.
  const terminal = tmuxPane(env, peer.pid) ?? herdrPane(env, { client: peer.client ?? "", pid: peer.pid });
  if (!terminal) return undefined;
  const pauseMs = Math.max(Number(env("C2C_WAKE_ENTER_DELAY_S")) * 1000 || 0, PAUSE_BEFORE_ENTER_MS);
  const backoff = new Backoff(RETRIES);

  return {
    route: "pane",
    hasAgentGone: watchProcess(peer.pid),
    isHoldingBack: ({ id }) => !settingsFor(store, id).paneNudge,
    showsComposer: async () => "draft" in await readComposer(terminal, reader),
    async dialogScreen(): Promise<string | undefined> {
      const look = await terminal.look(), text = "obstacle" in look ? "" : parseScreen(look.capture).lines.join("\n");
      return reader.dialog.test(text) ? text : undefined;
    },
    async wake(): Promise<WakeResult> {
      const reason = await nudge(terminal, { reader, pauseMs, isIdle: () => !isInTurn(peerById(store, peer.id).turn) });
      if (reason) return { type: "retry", afterMs: backoff.next(), reason };
      backoff.reset();
      return { type: "sent" };
    },
  };
}

/** Sends the line, or says why not. */
async function nudge(
  terminal: Terminal,
  { reader, isIdle, pauseMs }: { reader: ScreenReader; isIdle: () => boolean; pauseMs: number },
): Promise<string | undefined> {
  let composer = await readComposer(terminal, reader);
  if ("obstacle" in composer) return composer.obstacle;
  // The line may be there from a try that was cut short.
  if (composer.draft !== "" && !isNudge(composer.draft)) return "a draft is in its composer";
  if (composer.isInUse) return "somebody has just pressed a key in its pane";
  if (!isIdle()) return "it began a turn meanwhile";
  if (composer.draft === "") await terminal.paste(NUDGE);

  for (let look = 0; look < LOOKS_FOR_THE_PASTED_LINE; look++) {
    await sleep(pauseMs);
    composer = await readComposer(terminal, reader);
    if ("obstacle" in composer) return composer.obstacle;
    if (composer.draft !== "") break; // A slow client has not drawn it yet.
  }
  if (!isNudge(composer.draft)) return "its composer does not hold just c2c's line, so Enter was not pressed";
  if (isIdle()) return void await terminal.press("enter");
  await terminal.press("backspace", NUDGE.length);
  return "it began a turn meanwhile";
}

async function readComposer(terminal: Terminal, reader: ScreenReader): Promise<Composer> {
  const look = await terminal.look();
  if ("obstacle" in look) return look;
  const screen = parseScreen(look.capture);
  if (reader.dialog.test(screen.lines.join("\n"))) return { obstacle: "a dialog is open in its pane" };
  const draft = reader.draft(screen);
  if (draft === undefined) return { obstacle: `its composer is not to be seen in its ${terminal.name} pane` };
  return { draft, isInUse: look.isInUse };
}
