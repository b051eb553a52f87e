// Takes about 90 s on 1.2 cores.
// Part of `deno task long`: a model that does only what its envelope says holds each kind of conversation.
import assert from "node:assert/strict";
import { HARD_TEXT, shown } from "../support/envelopes.ts";
import { type Json, Peer } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import { until, World } from "../support/world.ts";
import { ALL_REAL, Swarm } from "./swarm.ts";

const TALKERS = ["claude", "codex", "opencode", "pi"] as const;

Deno.test("four real clients hold every kind of conversation with no dialog", ALL_REAL, async (t) => {
  await using world = new World();
  const swarm = await Swarm.install(world), { tester } = swarm;
  const relay = await Relay.start(world), far = await Machine.on(world, relay, "far");
  await tester.ok(["relay", "setup", "--url", relay.url]);
  await far.ok(["relay", "pair", (await tester.json(["relay", "pair", "--name", "here"])).code, "--name", "far"]);
  const remote = await Peer.register(far.world, "remote");
  await tester.ok(["rooms", "join", "dev"]);

  for (const client of TALKERS) {
    const agent = await swarm.start(client, { timeoutMs: 3000 }), { alias, pane, model } = agent;
    const asAgent = { env: { C2C_MCP_SESSION_ID: (await tester.json(["list", "--match", alias]))[0].session_id } };
    const step = (name: string, body: () => Promise<unknown>) =>
      t.step(`${client} ${name}`, async () => void await body().then(() => swarm.idle(agent)));
    const answerFor = async (reader: Peer, ping: string) => {
      const isAnswer = ({ content }: Json) => content === `${HARD_TEXT}\n${ping.replace("ping", "pong")}`;
      return await until(`the answer to ${ping}`, async () => (await reader.json(["poll-inbox"])).find(isAnswer));
    };

    await step("answers an ask, and shows it in one line", async () => {
      const ping = swarm.token("ping");
      await tester.ok(["ask", alias, ping]);
      await pane.waitFor(new RegExp(`tester.{1,3}${ping}`));
      await answerFor(tester, ping);
      assert.deepEqual(await tester.json(["asks"]), []);
    });

    await step("answers a room post in its room", async () => {
      const ping = swarm.token("ping");
      await world.c2c(["rooms", "join", "dev"], asAgent);
      await tester.ok(["rooms", "send", "dev", `${ping} @${alias}`]);
      assert.equal((await answerFor(tester, `${ping} @${alias}`)).to_alias, "tester#dev");
      await world.c2c(["rooms", "leave", "dev"], asAgent);
    });

    await step("answers another machine", async () => {
      const ping = swarm.token("ping");
      await remote.send(`${alias}@here`, ping);
      await answerFor(remote, ping);
    });

    await step("never sees retracted mail", async () => {
      const [wrong, right] = [swarm.token("wrong"), swarm.token("right")];
      await tester.ok(["retract", shown(await tester.send(alias, wrong, "--note"))]);
      await tester.send(alias, right);
      await swarm.heard(agent, right);
      assert.ok(model.requests.every(({ full }) => !full.includes(wrong)));
    });

    await step("goes through twenty messages by reply", async () => {
      let ping = swarm.token("ping");
      await tester.send(alias, ping);
      for (let messages = 2; messages < 20; messages += 2) {
        await tester.ok(["reply", shown(await answerFor(tester, ping)), ping = swarm.token("ping")]);
      }
      await answerFor(tester, ping);
    });
    await pane.stop();
  }
});
