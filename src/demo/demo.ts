import type { Env } from "../platform/env.ts";
import { DemoPeer, type Mail } from "./peer.ts";

/** Something that the demo saw happen. */
export interface DemoStep {
  /** Since the question was stored. */
  ms: number;
  what: string;
}

/** What to do as the demo runs. */
export interface DemoOptions {
  tell(line: string): void;
  /** Runs after the exchange, with the peer that began it. */
  afterwards?(peer: DemoPeer): Promise<void>;
}

/** Has two real peer processes exchange a question and its answer, telling each step as it happens. */
export async function runDemo(env: Env, { tell, afterwards }: DemoOptions): Promise<DemoStep[]> {
  await using cleanup = new AsyncDisposableStack();
  const home = Deno.makeTempDirSync({ prefix: "c2c-demo-" });
  cleanup.defer(() => Deno.remove(home, { recursive: true }));
  // Only c2c's state moves: run from source, Deno must still find its packages in the real home.
  const inherited = ["PATH", "HOME", "DENO_DIR", "XDG_CACHE_HOME", "NPM_CONFIG_REGISTRY"]
    .flatMap((name) => env(name) ? [[name, env(name)!]] : []);
  const place = {
    cwd: home,
    env: { ...Object.fromEntries(inherited), C2C_STATE_HOME: home, C2C_SESSIONS_BROKER_ROOT: `${home}/sessions` },
  };
  const [ann, bob] = ["ann", "bob"].map((alias) => cleanup.use(new DemoPeer(alias, place))) as [DemoPeer, DemoPeer];
  tell(`Two peers start in a throwaway home, ${home}`);
  for (const peer of [ann, bob]) {
    await peer.next();
    await peer.c2c("register", "--alias", peer.alias);
    tell(`  ${peer.alias} is idle, as process ${peer.pid}`);
  }
  tell("");

  const question = await ann.c2c<Mail>("send", "bob", "Is the release branch green?");
  const steps: DemoStep[] = [];
  const step = (seconds: number, what: string): void => {
    const ms = Math.round((seconds - question.ts) * 1000);
    steps.push({ ms, what });
    tell(`${String(ms).padStart(5)} ms  ${what}`);
  };
  step(question.ts, `ann's message is stored: "${question.content}"`);
  const received = await bob.next();
  step(Number(received.monitor_ts), "bob wakes and reads it");
  const answer = await bob.c2c<Mail>("send", "ann", "--reply-to", received.message_id, "Yes, ship it.");
  step(answer.ts, `bob's answer is stored: "${answer.content}"`);
  step(Number((await ann.next()).monitor_ts), "ann wakes and reads it");
  const { copies } = await ann.c2c<{ copies: { state: string }[] }>("trace", question.message_id);
  tell(`\n\`c2c trace ${question.message_id.slice(0, 8)}\` now says of ann's message: ${copies[0]!.state}`);
  await afterwards?.(ann);
  return steps;
}
