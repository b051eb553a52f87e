// Only a TUI plugin knows which session is on screen. It runs in another thread than the server plugin, which asks it.
import process from "node:process";
import { parseArgs } from "node:util";
import { BroadcastChannel } from "node:worker_threads";
import { within } from "../attach/link.ts";
import type { Responder, TuiApi } from "./api.ts";

/** What the person is looking at. */
export interface View {
  /** None on the home screen. */
  sessionID?: string;
  /** OpenCode was told to open an earlier session, and has not yet shown one. */
  isResuming: boolean;
  /** What the command line chose for new sessions. */
  responder: Responder;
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
      channel.postMessage({ type: "view", view: { sessionID, isResuming, responder: launch.responder } });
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
