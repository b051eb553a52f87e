import { requireRemoteAgent } from "../../src/identity/remote_agents.ts";
import { RelayClient } from "../../src/relay/client.ts";
import { inboxFields, subscribe } from "../../src/relay/compat/subscription.ts";
import { generateKeyPair, signerOf } from "../../src/relay/keys.ts";
import { findMachine } from "../../src/store/machines.ts";
import { peerBySession } from "../../src/store/peers.ts";
import { lines } from "../../src/util/lines.ts";
import { sleep } from "../../src/util/wait.ts";
import { Bus, postTo } from "./bus.ts";
import { percentile, type Row } from "./report.ts";

const MESSAGES = 300;
const SUBSCRIBERS = 2000;
const SENDERS = 100;
const LOAD = 20_000;

/** One gateway on loopback with SQLite, and signed requests. */
export async function relay(c2c: string): Promise<Row[]> {
  await using host = await Bus.open(c2c);
  const gateway = host.start({ command: [c2c, "relay", "serve", "--listen", "127.0.0.1:0", "--json"] });
  const { url } = JSON.parse((await lines(gateway.stdout).next()).value);
  return [...await acrossMachines(c2c, url), ...await underLoad(url, gateway.pid)];
}

/** From before the sender's commit, until a monitor on the other machine has printed the message. */
async function acrossMachines(c2c: string, url: string): Promise<Row[]> {
  await using laptop = await Bus.open(c2c), server = await Bus.open(c2c);
  const pair = (name: string): string[] => [c2c, "relay", "pair", "--relay-url", url, "--name", name, "--json"];
  const { code } = await new Response(laptop.start({ command: pair("laptop") }).stdout).json();
  await server.time({ command: [...pair("server"), code] });
  const printed = lines(server.start(server.as("bob", "monitor", "--json", "--drain")).stdout);
  await printed.next();
  await laptop.time(laptop.as("ann", "send", "bob@server", "hello"));
  await printed.next();
  using store = laptop.store();
  const machine = findMachine(store, "server")!, user = peerBySession(store, "ann")!;
  const bob = requireRemoteAgent(store, { machine, alias: "bob", user }), samples: number[] = [];
  for (let count = 0; count < MESSAGES; count++) {
    await sleep(40); // So that the last one's receipt has come, and everything is asleep.
    const started = performance.now();
    postTo(store, bob.sessionId);
    if (!(await printed.next()).value?.includes('"hello"')) throw new Error("The monitor did not print the message");
    samples.push(performance.now() - started);
  }
  for (const bus of [laptop, server]) await bus.time({ command: [c2c, "relay", "disconnect"] });
  const [median, tail] = [percentile(samples, 0.5), percentile(samples, 0.99)];
  return [
    {
      what: "send to remote receiver, p50",
      measured: `${median.toFixed(1)} ms`,
      target: "at most 25 ms",
      met: median <= 25,
    },
    { what: "send to remote receiver, p99", measured: `${tail.toFixed(1)} ms` },
  ];
}

/** Each subscriber has its own key and socket. A message counts once it has been stored, and pushed to its socket. */
async function underLoad(url: string, pid: number): Promise<Row[]> {
  const ended = new AbortController(), allPushed = Promise.withResolvers<void>();
  const clients: RelayClient[] = [], following: Promise<void>[] = [];
  let pushed = 0;
  for (let index = 0; index < SUBSCRIBERS; index++) {
    const client = new RelayClient({ url }, await signerOf(await generateKeyPair())), alias = `agent-${index}`;
    await client.request("POST /register", { body: { alias, ...inboxFields(alias) } });
    const events = subscribe(client, { alias, signal: ended.signal });
    await events.next();
    clients.push(client);
    following.push((async () => {
      for await (const event of events) {
        if (event.type === "failed") return allPushed.reject(event.error);
        if (++pushed === LOAD) allPushed.resolve();
      }
    })());
  }
  const held = Number(/^c2c_relay_subscribers (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text())![1]);
  const started = performance.now();
  await Promise.all(
    clients.slice(0, SENDERS).map(async (client, sender) => {
      for (let index = sender; index < LOAD; index += SENDERS) {
        const body = {
          from_alias: `agent-${sender}`,
          to_alias: `agent-${index % SUBSCRIBERS}`,
          content: "x".repeat(200),
        };
        await client.request("POST /send", { body });
      }
    }),
  );
  await allPushed.promise;
  const rate = Math.round(LOAD / (performance.now() - started) * 1000);
  const megabytes = Math.round(Number(/VmRSS:\s+(\d+)/.exec(Deno.readTextFileSync(`/proc/${pid}/status`))![1]) / 1024);
  ended.abort();
  await Promise.all(following);
  return [
    { what: "subscribers on one gateway", measured: `${held}, in ${megabytes} MB`, target: "2,000", met: held >= 2000 },
    {
      what: "messages through it meanwhile",
      measured: `${rate} a second`,
      target: "at least 1,000",
      met: rate >= 1000,
    },
  ];
}
