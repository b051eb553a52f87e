// `deno task matrix`: every client against every other. It rewrites the marked parts of docs/reference/clients.md.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { pinnedVersion } from "../../scripts/tools.ts";
import { scenario } from "../support/checks.ts";
import { filesHolding, stateHome } from "../support/layout.ts";
import { until, type World } from "../support/world.ts";
import { type Agent, ALL_REAL, CLIENTS, Swarm } from "./swarm.ts";

const PAGE = fileURLToPath(new URL("../../docs/reference/clients.md", import.meta.url));

/** Each is asked of a receiver, with another client's model sending. */
const BEHAVIOURS: Record<string, (swarm: Swarm, pair: { from: Agent; to: Agent; world: World }) => Promise<void>> = {
  async "Room post"(swarm, { from, to }) {
    const room = `room-${to.client}`, post = `${swarm.token("post")} @${to.alias}`;
    await swarm.order(to, `c2c rooms join ${room}`);
    await swarm.order(from, `c2c rooms join ${room}`);
    await until(
      "both to join",
      async () => (await swarm.tester.json(["rooms"])).find(({ room_id }) => room_id === room)?.member_count === 2,
    );
    await swarm.idle(to);
    await swarm.order(from, `c2c rooms send ${room} "${post}"`);
    await swarm.heard(to, post);
  },
  async Ephemeral(swarm, { to, world }) {
    const secret = swarm.token("secret");
    await swarm.tester.send(to.alias, secret, "--ephemeral");
    await swarm.heard(to, secret);
    await until("the body to be gone", () => filesHolding(stateHome(world), secret).length === 0);
  },
  async Deferrable(swarm, { from, to }) {
    const note = swarm.token("note"), next = swarm.token("next");
    await swarm.order(from, `c2c send ${to.alias} --deferrable "${note}"`);
    await swarm.holds(to, note);
    await swarm.idle(from);
    assert.equal(swarm.timesSeen(to, note), 0, "it woke for it");
    await swarm.tester.send(to.alias, next);
    await swarm.heard(to, next);
    assert.equal(swarm.timesSeen(to, note), 1);
  },
  async DND(swarm, { from, to }) {
    const held = swarm.token("held");
    const { session_id } = (await swarm.tester.json(["find", to.alias])).find(({ alias }) => alias === to.alias);
    // As the person, since changing a guard is not pre-approved.
    const dnd = (word: string) => swarm.tester.ok(["dnd", word], { env: { C2C_MCP_SESSION_ID: session_id } });
    await dnd("on");
    try {
      await swarm.order(from, `c2c send ${to.alias} "${held}"`);
      await swarm.holds(to, held);
      await swarm.idle(from);
      assert.equal(swarm.timesSeen(to, held), 0, "it woke for it");
    } finally {
      await dnd("off");
    }
    await swarm.heard(to, held);
  },
};

scenario("every real client wakes and answers every other", async (world) => {
  const swarm = await Swarm.install(world);
  await swarm.tester.ok(["config", "set", "wakeBudget", "0", "--global"]);
  const failures: string[] = [];
  const passes = (what: string, check: () => Promise<unknown>) =>
    check().then(() => true, (error) => {
      failures.push(`${what}: ${error.message}`);
      console.error(failures.at(-1));
      return false;
    });
  const agents: Agent[] = [];
  for (const client of CLIENTS) agents.push(await swarm.start(client));

  const pairs: boolean[] = [], behaviours: boolean[] = [];
  for (const from of agents) {
    for (const to of agents.filter((other) => other !== from)) {
      pairs.push(await passes(`${from.client} to ${to.client}`, () => swarm.exchange(from, to)));
    }
  }
  for (const [at, to] of agents.entries()) {
    for (const [name, check] of Object.entries(BEHAVIOURS)) {
      behaviours.push(
        await passes(`${name}, ${to.client}`, () => check(swarm, { from: agents.at(at - 1)!, to, world })),
      );
    }
  }
  for (const from of agents) {
    const withTwin = async () => {
      const twin = await swarm.start(from.client, { timeoutMs: 3000 });
      await swarm.exchange(from, twin).finally(() => twin.pane.stop());
    };
    pairs.push(await passes(`${from.client} to another`, withTwin));
  }

  await writeSections({
    routes: [
      ["Client", "Version", "Woken by", "Before any prompt"],
      ["---", "---", "---", "---"],
      ...agents.map((
        { client, route, wokeUnprompted },
      ) => [`[${client}](clients/${client}.md)`, pinnedVersion(client), route, wokeUnprompted ? "yes" : "no"]),
    ].map((cells) => `| ${cells.join(" | ")} |`),
    results: [
      `${score(pairs)} pairs passed, and ${score(behaviours)} tests of the wake policy.`,
      ...failures.map((failure) => `- Failed: ${failure.split("\n")[0].slice(0, 100)}`),
    ],
  });
  assert.deepEqual(failures, []);
}, ALL_REAL);

function score(results: boolean[]): string {
  return `${results.filter(Boolean).length} of ${results.length}`;
}

async function writeSections(sections: Record<string, string[]>) {
  let page = await Deno.readTextFile(PAGE);
  for (const [name, lines] of Object.entries(sections)) {
    page = page.replace(
      new RegExp(`(<!-- ${name} -->)[^]*?(<!-- end -->)`),
      (_, begin, end) => [begin, "", ...lines, "", end].join("\n"),
    );
  }
  await Deno.writeTextFile(PAGE, page);
  await new Deno.Command(Deno.execPath(), { args: ["fmt", "--quiet", PAGE] }).output();
}
