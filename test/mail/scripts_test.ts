import assert from "node:assert/strict";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { aliases, assertRefused, assertShape, scenario } from "../support/checks.ts";
import { envelopesIn, shown } from "../support/envelopes.ts";
import { Peer, peers } from "../support/peer.ts";

scenario("a script sends under a name of its own, and leaves no peer behind", async (world) => {
  const [bob, reader] = [await Peer.register(world, "bob"), await Hooked.start(world)];
  await bob.ok(["rooms", "join", "dev"]);
  assertRefused(await world.c2c(["send", "bob", "CI green"]), /c2c send --as NAME/);
  const as = async (name: string, ...args: string[]) => {
    const { code, stdout, stderr } = await world.c2c([...args, "--as", name, "--json"]);
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  };

  const first = await as("ci", "send", "bob", "CI green", "--key", "run-1");
  assert.equal((await as("ci", "send", "bob", "CI green", "--key", "run-1")).duplicate, true);
  await as("cron", "send", "bob", "Backed up", "--key", "run-1");
  await as("ci", "send", "bob", "CI red", "--replaces", shown(first));
  await as("ci", "rooms", "send", "dev", "Deployed");
  const broadcast = await as("ci", "send-all", "Frozen");

  const mail = (await bob.json(["poll-inbox"])).map(({ from_alias, content }) => `${from_alias}: ${content}`);
  assert.deepEqual(mail, ["cron: Backed up", "ci: CI red", "ci: Deployed", "ci: Frozen"]);
  assertShape(envelopesIn(await reader.prompt()), [{
    attributes: { from: "ci", trust: undefined },
    replyCommand: undefined,
  }]);
  assertRefused(await bob.c2c(["reply", shown(broadcast), "OK"]), /ci is a script/);
  assertRefused(
    await world.c2c(["send", "bob", "x", "--as", "cron", "--replaces", shown(broadcast)]),
    /only its sender/,
  );
  assert.equal((await world.c2c(["retract", shown(broadcast)])).code, 0);
  assert.deepEqual(aliases(await bob.json(["list", "--all", "--global"])), ["bob", reader.alias]);
});

scenario("--as is refused to an agent, and for a name that is taken", async (world) => {
  const [bob] = await peers(world, "bob");
  for (const name of ["Bob", "HUMAN", "c2c-system"]) {
    assertRefused(await world.c2c(["send", "bob", "hi", "--as", name]), /is taken/);
  }
  assertRefused(await world.c2c(["send", "bob", "hi", "--as", "a@b"]), /Cannot use the alias/);
  assertRefused(await bob.c2c(["send", "human", "hi", "--as", "ci"]), /leave out --as/);
  assertRefused(
    await world.c2c(["send", "bob", "hi", "--as", "ci"], { env: { CODEX_THREAD_ID: "t" } }),
    /leave out --as/,
  );

  // The shell stands for an agent whose command has cleared its variables.
  const hook = `echo '{"session_id":"s","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ c2c hook claude`;
  assertRefused(await world.run(["sh", "-c", `${hook}; c2c send bob hi --as ci; exit $?`]), /leave out --as/);
  assert.deepEqual(await bob.poll(), []);
}, needs("ps"));

scenario("after init among other agents, a script is told how to be that session", async (world) => {
  const [bob] = await peers(world, "bob");
  const [, sessionId] = /export C2C_MCP_SESSION_ID=(\S+)/.exec(
    (await world.c2c(["init", "--alias", "deploy"])).stderr,
  )!;

  await world.c2c(["send", "bob", "hello"], { env: { C2C_MCP_SESSION_ID: sessionId } });

  assertShape(await bob.json(["poll-inbox"]), [{ from_alias: "deploy" }]);
});
