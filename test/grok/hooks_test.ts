// Takes about 15 s on 0.8 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { bodiesIn, envelopesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { killAll, processesOf } from "../support/processes.ts";
import { C2C, until, type World } from "../support/world.ts";

/** A stand-in for Grok, whose hooks the test fires with the real payloads, and a peer that writes to it. */
async function setUp(world: World) {
  const ann = await Peer.register(world, "ann"), grok = new Peer(world), folder = join(world.home, ".grok");
  Deno.mkdirSync(folder);
  const listed = [{ session_id: grok.sessionId, pid: grok.pid }];
  Deno.writeTextFileSync(join(folder, "active_sessions.json"), JSON.stringify(listed));
  const fire = async (name: string, fields: object = {}, client = "grok") => {
    const stdin = JSON.stringify({ session_id: grok.sessionId, hookEventName: name, hook_event_name: name, ...fields });
    const { stdout, stderr } = await grok.ok(["hook", client], { stdin });
    assert.equal(stderr, "");
    return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
  };
  const prompt = () => fire("UserPromptSubmit", { prompt: "Go on", promptId: crypto.randomUUID() });
  const stop = () => fire("Stop", { reason: "end_turn" });
  await fire("SessionStart", { source: "new" });
  assert.match(await stop(), /Call the monitor tool/);
  assert.equal(await stop(), "");
  const { alias } = await grok.json(["whoami"]);
  const stateOf = async ({ message_id }) => (await ann.json(["trace", message_id])).copies[0].state;
  return { ann, grok, alias, folder, fire, prompt, stop, stateOf };
}

scenario("a second tool of the same batch does not settle what the first one's hook gave Grok", async (world) => {
  const { ann, alias, fire, prompt, stop, stateOf } = await setUp(world);
  await prompt();
  const receipt = await ann.send(alias, "in a batch");
  assert.deepEqual(bodiesIn(await fire("PostToolUse")), ["in a batch"]);
  assert.equal(await fire("PostToolUse"), "");
  await fire("StopCancelled");
  assert.equal(await stateOf(receipt), "stored");

  await prompt();

  assert.equal(envelopesIn(await stop())[0].attributes.repeat, "true");
  await stop();
  assert.equal(await stateOf(receipt), "seen");
});

scenario("no hook whose output Grok drops takes mail, and nor do Claude's or a subagent's", async (world) => {
  const { ann, alias, fire, prompt, stateOf } = await setUp(world);
  const receipt = await ann.send(alias, "keep me");

  const outputs = [
    await prompt(),
    await fire("Stop", { reason: "shutdown" }),
    await fire("PostToolUse", { subagentType: "explore" }),
    await fire("UserPromptSubmit", { prompt: "Go on" }, "claude"),
    await fire("Stop", { reason: "end_turn" }, "claude"),
  ];

  assert.equal(outputs.join(""), "");
  assert.equal(await stateOf(receipt), "stored");
});

scenario("a leader is the route also when Grok reports its first prompt before its start", async (world) => {
  const grok = new Peer(world), folder = join(world.home, ".grok"), session_id = grok.sessionId;
  Deno.mkdirSync(folder);
  Deno.writeTextFileSync(join(folder, "active_sessions.json"), JSON.stringify([{ session_id, pid: grok.pid }]));
  // A hook knows a leader as the parent whose pid is in the lock.
  const asLeader = ["sh", "-c", 'echo $$ > "$HOME/.grok/leader.lock"; "$0" hook grok || exit', C2C];

  const stdin = JSON.stringify({ session_id, hook_event_name: "UserPromptSubmit", prompt: "Kick off" });
  assert.equal((await world.run(asLeader, { env: grok.env, stdin })).code, 0);
  await grok.ok(["hook", "grok"], { stdin: JSON.stringify({ session_id, hook_event_name: "StopCancelled" }) });

  await until("its route", async () => /leader's socket/.test((await grok.json(["list"]))[0].wake.reason));
});

scenario("a session that is resumed while its last receiver has yet to leave gets a new one", async (world) => {
  const [first, second] = [new Peer(world), new Peer(world)], session_id = first.sessionId;
  const folder = join(world.home, ".grok"), stdin = JSON.stringify({ session_id, hook_event_name: "SessionStart" });
  const asLeader = ["sh", "-c", 'echo $$ > "$HOME/.grok/leader.lock"; "$0" hook grok || exit', C2C];
  const receivers = () => processesOf(world).filter(({ command }) => command.endsWith("main.js hook grok --receive"));
  const start = async ({ pid }: Peer) => {
    Deno.writeTextFileSync(join(folder, "active_sessions.json"), JSON.stringify([{ session_id, pid }]));
    await world.run(asLeader, { stdin });
  };
  const untilRouted = () =>
    until("its route", async () => /welcome screen/.test((await first.json(["list"]))[0]?.wake.reason));
  Deno.mkdirSync(folder);
  await start(first);
  await untilRouted();
  const [last] = receivers();
  Deno.kill(last.pid, "SIGSTOP");
  await first.kill();

  await start(second);
  killAll([last]);

  await untilRouted();
}, needs("ps"));

scenario("a note waits for Grok's next turn, and comes at that turn's first chance", async (world) => {
  const { ann, alias, fire, prompt, stop } = await setUp(world);
  await prompt();
  await ann.send(alias, "a note", "--note");
  assert.equal(await fire("PostToolUse") + await stop(), "");

  await prompt();

  assert.deepEqual(bodiesIn(await fire("PostToolUse")), ["a note"]);
});

scenario("a late report of Grok's last turn does not end the one that is running", async (world) => {
  const { ann, grok, alias, fire, prompt } = await setUp(world);
  // In a pane that does not exist, it has a receiver that can type nowhere.
  Object.assign(grok.env, { TMUX: `${world.dir}/no-server,1,0`, TMUX_PANE: "%0" });
  await prompt();
  const reason = async () => (await ann.json(["list"])).find((row) => row.alias === alias).wake.reason;
  await until("its receiver", async () => /is working/.test(await reason()));

  await fire("StopCancelled", { promptId: crypto.randomUUID() });

  assert.match(await reason(), /is working/);
  await fire("SessionEnd");
});

scenario("install grok writes each file once, names no alias, and is undone by uninstall", async (world) => {
  const { ann, grok, alias, folder, fire } = await setUp(world);
  const config = join(folder, "config.toml"), before = '# mine\n[permission]\nallow = ["Bash(git *)"]\n';
  Deno.writeTextFileSync(config, before);
  await ann.ok(["install", "grok", "--with-mcp"]);
  const skill = join(folder, "skills", "c2c-session", "SKILL.md");
  Deno.utimeSync(skill, 1, 1);

  await ann.ok(["install", "grok", "--with-mcp"]);
  await fire("SessionStart", { source: "new" });
  await fire("SessionEnd");

  assert.equal(Deno.statSync(skill).mtime!.getTime(), 1000);
  assert.ok(!Deno.readTextFileSync(skill).includes(alias));
  assert.match(Deno.readTextFileSync(config), /git \*[^]*c2c send \*[^]*mcp_servers/);
  // A payload that is no JSON would draw a complaint, if c2c were started.
  const toolHook = ["sh", join(folder, "hooks", "c2c-hook.sh"), "tool"];
  assert.equal((await grok.run(toolHook, { stdin: "?", env: { GROK_SESSION_ID: grok.sessionId } })).stderr, "");
  await ann.ok(["uninstall", "grok"]);
  assert.equal(Deno.readTextFileSync(config), before);
  assert.ok(!existsSync(skill) && !existsSync(join(folder, "hooks", "c2c-session.json")));
});

scenario("doctor names a Grok that is too old, and one that has run no hook", async (world) => {
  const { ann, folder } = await setUp(world);
  await ann.ok(["install", "grok"]);
  Deno.writeTextFileSync(join(folder, "grok"), "#!/bin/sh\necho grok 1.0.9\n", { mode: 0o755 });
  Deno.writeTextFileSync(join(folder, "active_sessions.json"), JSON.stringify([{ session_id: "other", pid: ann.pid }]));

  const { stdout } = await ann.c2c(["doctor"], { env: { PATH: `${world.env.PATH}:${folder}` } });

  assert.match(stdout, /OLD.*Grok 1\.0\.9/);
  assert.match(stdout, new RegExp(`UNHOOKED.*pid ${ann.pid}`));
}, needs("ps"));

scenario("install keeps to the form of Grok's rules, since a short list would void the long one", async (world) => {
  const { ann, folder } = await setUp(world);
  const config = join(folder, "config.toml"), denial = 'action = "deny", tool = "bash", pattern = "rm *"';
  for (
    const [before, keys] of [
      ["", ["rules"]],
      [`[permission]\nrules = [{ ${denial} }]\n`, ["rules"]],
      [`[[permission.rules]]\n${denial.replaceAll(", ", "\n")}\n`, ["rules"]],
      ['[permission]\ndeny = ["Bash(rm *)"]\n', ["deny", "allow"]],
    ] as const
  ) {
    Deno.writeTextFileSync(config, before);
    await ann.ok(["install", "grok"]);
    assert.deepEqual(Object.keys(parse(Deno.readTextFileSync(config)).permission), keys);
    assert.equal((await ann.ok(["install", "grok"])).stdout, "Nothing to change.\n");
    await ann.ok(["uninstall", "grok"]);
    assert.equal(Deno.readTextFileSync(config), before);
  }
});

scenario("a hook that a running Grok still has after uninstall blocks no prompt", async (world) => {
  const { ann, folder } = await setUp(world);
  await ann.ok(["install", "grok"]);
  const { hooks } = JSON.parse(Deno.readTextFileSync(join(folder, "hooks", "c2c-session.json")));
  await ann.ok(["uninstall", "grok"]);
  assert.equal((await ann.run(["sh", "-c", hooks.UserPromptSubmit[0].hooks[0].command])).code, 0);
});

scenario("doctor finds a hook that is switched off in Grok, and a policy against them all", async (world) => {
  const { ann, folder } = await setUp(world);
  await ann.ok(["install", "grok"]);
  const doctor = async () => (await ann.c2c(["doctor"])).stdout;
  Deno.writeTextFileSync(join(folder, "disabled-hooks"), "global/mine:stop[0].hooks[0]\n");
  assert.doesNotMatch(await doctor(), /DISABLED/);

  Deno.writeTextFileSync(join(folder, "disabled-hooks"), "global/c2c-session:stop[0].hooks[0]\n");
  assert.match(await doctor(), /DISABLED.*disabled-hooks/);

  Deno.writeTextFileSync(join(folder, "managed_config.toml"), "allow_managed_hooks_only = true\n");
  assert.match(await doctor(), /DISABLED.*managed_config/);
});

scenario(
  "a terminal that resumes another peer's conversation is that peer alone, until it goes back",
  async (world) => {
    const { ann, grok, alias, folder, fire, prompt } = await setUp(world);
    const other = new Peer(world), session_id = other.sessionId;
    const list = (pid: number) =>
      Deno.writeTextFileSync(
        join(folder, "active_sessions.json"),
        JSON.stringify([{ session_id: grok.sessionId, pid: grok.pid }, { session_id, pid }]),
      );
    const running = async () => (await ann.json(["list", "--alive"])).map(({ alias }) => alias).sort();
    list(other.pid);
    await other.ok(["hook", "grok"], { stdin: JSON.stringify({ session_id, hook_event_name: "SessionStart" }) });
    const { alias: othersAlias } = await other.json(["whoami"]);
    await fire("SessionEnd", { session_id });

    list(grok.pid);
    await world.c2c(["hook", "grok"], { stdin: JSON.stringify({ session_id, hook_event_name: "SessionStart" }) });
    assert.deepEqual(await running(), ["ann", othersAlias]);

    await prompt();
    assert.deepEqual(await running(), ["ann", alias]);
  },
  needs("ps"),
);
