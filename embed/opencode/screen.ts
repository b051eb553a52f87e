// Only a TUI plugin knows which session is on screen. It runs in another thread than the server plugin, which asks it.
import process from "node:process";
import { parseArgs } from "node:util";
import { BroadcastChannel } from "node:worker_threads";
import { within } from "../attach/link.ts";
import type { Renderable, Responder, TuiApi } from "./api.ts";

/** What the person is looking at. */
export interface View {
  /** None on the home screen. */
  sessionID?: string;
  /** OpenCode was told to open an earlier session, and has not yet shown one. */
  isResuming: boolean;
  /** What the command line chose for new sessions. */
  responder: Responder;
  /** The text under the input box, which names the agent that the person has picked. */
  agentLabel?: string;
}

type Message = { type: "ask" } | { type: "show"; sessionID: string } | { type: "view"; view: View };

const CHANNEL = "c2c-screen";

/** The TUI plugin. */
export default {
  id: "c2c-screen",
  tui(api: TuiApi): Promise<void> {
    const launch = launchOptions();
    let { isResuming } = launch;
    const channel = open((message) => {
      if (message.type === "show") api.route.navigate("session", { sessionID: message.sessionID });
      if (message.type !== "ask") return;
      // While it resumes, the route holds a placeholder.
      const sessionID = api.route.current.params?.sessionID?.match(/^ses.*/)?.[0];
      if (sessionID) isResuming = false;
      const view = { sessionID, isResuming, responder: launch.responder, agentLabel: agentLabel(api, sessionID) };
      channel.postMessage({ type: "view", view });
    });
    api.lifecycle.onDispose(() => channel.close());
    return Promise.resolve();
  },
};

/** The server plugin's end. */
export class Screen {
  #answer: (view: View) => void = () => {};
  readonly #channel = open((message) => message.type === "view" && this.#answer(message.view));

  /** What is on screen, or `undefined` if no TUI says so in time. One question at a time. */
  view(timeoutMs: number): Promise<View | undefined> {
    this.#channel.postMessage({ type: "ask" });
    return within(timeoutMs, new Promise<View>((resolve) => this.#answer = resolve));
  }

  show(sessionID: string): void {
    this.#channel.postMessage({ type: "show", sessionID });
  }

  close(): void {
    this.#channel.close();
  }
}

function open(receive: (message: Message) => void): { postMessage(message: Message): void; close(): void } {
  const channel = new BroadcastChannel(CHANNEL);
  channel.onmessage = (event) => receive((event as { data: Message }).data);
  channel.unref();
  return channel;
}

/** No event or call tells of an agent that is picked and not yet prompted, so it is read from what is drawn. */
function agentLabel(api: TuiApi, sessionID: string | undefined): string | undefined {
  try {
    // Until a session's messages have loaded, the label is still that of the screen before.
    if (sessionID && api.state.session.messages(sessionID).length === 0) return undefined;
    return labelUnderInput(api.renderer.root);
  } catch {
    return undefined; // A release that draws differently must still be woken.
  }
}

function labelUnderInput(box: Renderable): string | undefined {
  const children = box.getChildren(), input = children.findIndex(({ editBuffer }) => editBuffer);
  if (input >= 0) return firstText(children[input + 1]);
  return children.map(labelUnderInput).find(Boolean);
}

function firstText(node: Renderable | undefined): string | undefined {
  return node && (node.plainText ?? node.getChildren().map(firstText).find(Boolean));
}

function launchOptions(): Pick<View, "isResuming" | "responder"> {
  const { values } = parseArgs({
    args: process.argv.slice(2),
    strict: false,
    options: {
      agent: { type: "string" },
      model: { type: "string", short: "m" },
      session: { type: "string", short: "s" },
      continue: { type: "boolean", short: "c" },
    },
  });
  const [, providerID, modelID] = /^([^/]+)\/(.+)/.exec(`${values.model}`) ?? [];
  return {
    isResuming: Boolean(values.continue || values.session),
    responder: {
      agent: typeof values.agent === "string" ? values.agent : undefined,
      model: providerID && modelID ? { providerID, modelID } : undefined,
    },
  };
}
