// Takes about 10 s on 0.8 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { Dashboard } from "../dashboard/dashboard.ts";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { assertShape } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until, World } from "../support/world.ts";

interface State {
  /** What the agent's harness reports, after a start. */
  requests: [method: string, params?: object][];
  /** What its person runs. */
  command?: string[];
  activity: string;
  code: string;
  reason: RegExp;
  page: string[];
  doctor: string[];
  statusline: RegExp;
}

const TURN: State["requests"] = [["turn", { origin: "person" }]];
const NO_SCREEN: State["requests"] = [["obstacle", { reason: "it shows no session" }]];
const CALM = / 1 peer$/;

const STATES: Record<string, State> = {
  idle: {
    requests: [],
    activity: "idle",
    code: "receiver",
    reason: /woken by its plugin/,
    page: ["idle"],
    doctor: [],
    statusline: CALM,
  },
  working: {
    requests: TURN,
    activity: "busy",
    code: "working",
    reason: /is working/,
    page: ["busy"],
    doctor: [],
    statusline: CALM,
  },
  "at a dialog": {
    requests: [...TURN, ["approval", { waiting: true }]],
    activity: "waiting_for_approval",
    code: "approval",
    reason: /waiting for its person's approval/,
    page: ["approval"],
    doctor: ["APPROVAL"],
    statusline: /bob waiting for approval/,
  },
  failing: {
    requests: [...TURN, ["fail", { code: 429, message: "Resets at noon" }]],
    activity: "failing",
    code: "failing",
    reason: /is failing: its provider's quota/,
    page: ["failing"],
    doctor: ["FAILING"],
    statusline: /bob failing/,
  },
  "retrying by itself": {
    requests: [...TURN, ["fail", { code: 401, will_retry: true }]],
    activity: "failing",
    code: "failing",
    reason: /is failing: .*authentication/,
    page: ["failing"],
    doctor: ["FAILING"],
    statusline: /bob failing/,
  },
  "working and deaf": {
    requests: [...TURN, ...NO_SCREEN],
    activity: "busy",
    code: "obstacle",
    reason: /will not wake: it shows no session/,
    page: ["busy", "deaf"],
    doctor: ["DEAF"],
    statusline: /bob not waking/,
  },
  "not to be disturbed, and deaf": {
    requests: [...NO_SCREEN, ["call", { name: "set_dnd", arguments: { on: true } }]],
    activity: "idle",
    code: "do_not_disturb",
    reason: /do-not-disturb.*will not wake: it shows no session/,
    page: ["dnd", "deaf"],
    doctor: ["DEAF"],
    statusline: /bob not waking/,
  },
  "paused and deaf": {
    requests: [...NO_SCREEN, ["call", { name: "set_dnd", arguments: { on: false } }]],
    command: ["pause", "on"],
    activity: "idle",
    code: "paused",
    reason: /paused.*will not wake: it shows no session/,
    page: ["paused", "deaf"],
    doctor: ["DEAF"],
    statusline: /bob not waking/,
  },
};

Deno.test("in each state of an agent, every view says the same", needs("ps"), async (t) => {
  await using outer = new World();
  const { laptop: { world }, server } = await pairedMachines(outer, await Relay.start(outer));
  const { env: { C2C_MCP_SESSION_ID } } = await new StandIn(world).start(["-n", "bob"]);
  const bob = new Harness(world, { client: "claude", env: { C2C_MCP_SESSION_ID } });
  const ann = await Peer.register(world, "ann"), dashboard = await Dashboard.start(world);
  const rowIn = (rows, alias = "bob") => rows.find((row) => row.alias === alias);

  for (
    const [name, { requests, command, activity, code, reason, page, doctor, statusline }] of Object.entries(STATES)
  ) {
    await t.step(name, async () => {
      await bob.ask("start", { session_id: "conversation" });
      for (const [method, params] of requests) await bob.ask(method, params);
      if (command) await ann.ok(command);
      const wake = { expected: code === "receiver" || code === "working", code, reason };

      const receipt = await ann.send("bob", name);

      assertShape(receipt, { wake });
      assert.match((await ann.json(["trace", receipt.message_id])).copies[0].reason, reason);
      for (const view of ["list", "instances"]) assertShape(rowIn(await ann.json([view])), { activity, wake });
      assert.match((await ann.ok(["statusline"])).stdout.trim(), statusline);
      const agent = await dashboard.agent("bob");
      assertShape([[agent.status, ...agent.also], agent.wake], [page, wake]);
      const findings = (await ann.c2c(["doctor", "hooks"])).stdout.split("\n").filter((line) => / bob /.test(line));
      assert.deepEqual(findings.flatMap((line) => /^[A-Z]{4,}/.exec(line) ?? []), doctor);
      assert.equal((await ann.json(["approval-list"])).length, Number(code === "approval"));
      const remote = await until("the other machine to hear", async () => {
        const row = rowIn((await server.json(["list", "--relay"])).peers, "bob@laptop");
        return row?.wake.code === code && reason.test(row.wake.reason) && row;
      });
      assertShape(remote, { activity, wake });
      assert.doesNotMatch(JSON.stringify(remote), /noon/, "a provider's words stay on its machine");
    });
  }

  await t.step("ended", async () => {
    await ann.ok(["pause", "off"]);
    await bob.close();
    const wake = { expected: false, code: "offline" }, receipt = await ann.send("bob", "ended");
    assertShape([receipt, rowIn(await ann.json(["list", "--all"])), await dashboard.agent("bob")], [
      { wake, queued_offline: true },
      { wake, alive: false, activity: undefined },
      { wake, status: "ended" },
    ]);
    assertShape(await ann.json(["statusline"]), { peers: 0 });
    await until(
      "it to leave the roster",
      async () => !rowIn((await server.json(["list", "--relay"])).peers, "bob@laptop"),
    );
  });
});
