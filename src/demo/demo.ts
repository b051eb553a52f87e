import type { Env } from "../platform/env.ts";
import { DemoPeer, type Mail } from "./peer.ts";
import { type DemoStep, Steps, throwawayHome } from "./stage.ts";

/** What to do as the demo runs. */
export interface DemoOptions {
  tell(line: string): void;
  /** Runs after the exchange, with the peer that began it. */
  afterwards?(peer: DemoPeer): Promise<void>;
}

/** Has two real peer processes exchange a question and its answer, telling each step as it happens. */
export async function runDemo(env: Env, { tell, afterwards }: DemoOptions): Promise<DemoStep[]> {
  await using cleanup = new AsyncDisposableStack();
  const place = throwawayHome(env, cleanup);
  const [ann, bob] = ["ann", "bob"].map((alias) => cleanup.use(new DemoPeer(alias, place))) as [DemoPeer, DemoPeer];
  tell(`Two peers start in a throwaway home, ${place.cwd}`);
  for (const peer of [ann, bob]) {
    await peer.next();
    await peer.c2c("register", "--alias", peer.alias);
    tell(`  ${peer.alias} is idle, as process ${peer.pid}`);
  }
  tell("");

  const question = await ann.c2c<Mail>("send", "bob", "Is the release branch green?");
  const steps = new Steps(tell);
  steps.add(question.ts, `ann's message is stored: "${question.content}"`);
  const received = await bob.next();
  steps.add(Number(received.monitor_ts), "bob wakes and reads it");
  const answer = await bob.c2c<Mail>("send", "ann", "--reply-to", received.message_id, "Yes, ship it.");
  steps.add(answer.ts, `bob's answer is stored: "${answer.content}"`);
  steps.add(Number((await ann.next()).monitor_ts), "ann wakes and reads it");
  const { copies } = await ann.c2c<{ copies: { state: string }[] }>("trace", question.message_id);
  tell(`\n\`c2c trace ${question.message_id.slice(0, 8)}\` now says of ann's message: ${copies[0]!.state}`);
  await afterwards?.(ann);
  return steps.all;
}
