import { hasReceiver } from "../../identity/liveness.ts";
import { selfCommand } from "../../platform/self.ts";
import { peerById } from "../../store/peers.ts";
import { resuming } from "../../supervisor/conversation_options.ts";
import type { DeliveryMode, InstanceView, Launch, Launcher, LaunchRequest } from "../../supervisor/launcher.ts";
import { Backoff } from "../../util/backoff.ts";
import { sleep } from "../../util/wait.ts";
import { SIDECAR_VARIABLE } from "./mod.ts";
import { PROGRAM_VARIABLE } from "./waker.ts";

// A fresh agy has no conversation to wake, and each launch has a new token, which c2c learns only when agy runs a c2c
// command.
const BOOTSTRAP = "Run `c2c whoami` once, so that mail from other agents can wake you. Then end your turn.";
const GIVES_A_PROMPT = /^(-[ip]|--(prompt-interactive|prompt|print))(=|$)/;
const CHOOSES_A_CONVERSATION = { pattern: /^(-c|--continue|--conversation)(=|$)/, withValue: ["--conversation"] };
const LOOK_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** Runs agy with a first prompt, and `c2c deliver-watch` beside it. */
export const launcher: Launcher = {
  program: "agy",
  grants: {
    trust: "cannot be given: answer agy's own question in its terminal",
    edits: "cannot be given: agy follows your own settings",
  },
  prepare,
  describe,
};

function prepare(request: LaunchRequest): Launch {
  const { model, prompt, resume, peer } = request;
  if (request.trustFolder || request.allowEdits) {
    request.note("c2c cannot give agy --trust-folder or --allow-edits, so agy may still ask");
  }
  const saved = resume?.nativeId ?? undefined;
  const { args, conversation } = resuming(request, { saved, options: CHOOSES_A_CONVERSATION });
  return {
    args: [
      ...(conversation ? ["--conversation", conversation] : []),
      ...(model ? ["--model", model] : []),
      ...args,
      // If the person gives a prompt, the first hook asks the model to run `c2c whoami` instead.
      ...(args.some((word) => GIVES_A_PROMPT.test(word)) ? [] : ["--prompt-interactive", prompt ?? BOOTSTRAP]),
    ],
    env: { [SIDECAR_VARIABLE]: peer.sessionId },
    accompany: () => keepSidecar(request),
  };
}

/** Starts the sidecar once a hook has named the conversation, and again whenever it ends. */
async function keepSidecar({ context: { store }, peer, program, signal, startHelper }: LaunchRequest): Promise<void> {
  const command = [...selfCommand(), "deliver-watch", "--session-id", peer.sessionId];
  const backoff = new Backoff({ firstMs: 2 * LOOK_MS, longestMs: LONGEST_PAUSE_MS });
  for (let pauseMs = LOOK_MS; !signal.aborted; await sleep(pauseMs, signal)) {
    if (peerById(store, peer.id).nativeId === null || hasReceiver(store, peer)) continue;
    const startedAt = performance.now();
    const sidecar = startHelper(command, { env: { [PROGRAM_VARIABLE]: program } });
    await sidecar.ended;
    await sidecar.stop();
    if (performance.now() - startedAt > LONGEST_PAUSE_MS) backoff.reset();
    pauseMs = backoff.next();
  }
}

function describe({ context, peer }: InstanceView): DeliveryMode {
  if (peer.nativeId === null) return { delivery_mode: "unavailable" };
  const isWatched = hasReceiver(context.store, peer);
  if (isWatched && peer.wakeRoute === "agentapi") return { delivery_mode: "agentapi" };
  return { delivery_mode: isWatched && peer.wakeRoute !== "awaiting_token" ? "hooks+wake" : "hooks" };
}
