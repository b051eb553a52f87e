import { collectUpstreamMail } from "../broker/doorbell.ts";
import { peerById } from "../broker/peers.ts";
import type { Context } from "../identity/context.ts";
import { giveUp } from "../sandbox.ts";
import { arrive, runningPeer } from "./arrival.ts";
import type { Client, HookAdapter, HookCall } from "./client.ts";
import { answerEvent } from "./hook_events.ts";

/** One run of a hook, and where its output goes. */
export interface HookRun extends HookCall {
  client: Client;
  adapter: HookAdapter;
  print: (text: string) => void;
}

/** Runs a hook to its end, and gives its exit code. */
export async function runHook(context: Context, run: HookRun): Promise<number> {
  const { client, adapter } = run;
  const event = adapter.read(run);
  if (!event) return 0;
  const arrived = event.type === "end" ? runningPeer(context, event.session) : arrive(context, client, event.session);
  if (!arrived) return 0;
  const { store } = context;

  if (event.type === "listen") {
    const waker = adapter.waker(context, arrived);
    if (!waker) return 0;
    const { runReceiver } = await import("./receiver.ts");
    return await runReceiver(store, arrived, waker);
  }

  giveUp("programs", "network");
  collectUpstreamMail(store, arrived.id);
  store.write(() => {
    const output = adapter.reply(run, answerEvent(store, { peer: peerById(store, arrived.id), event, adapter }));
    // Printed before the commit: if the hook dies here, no lease is left that a later hook would take for delivered.
    if (output) run.print(output);
  });
  return 0;
}
