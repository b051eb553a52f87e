// Takes about 45 s on 0.3 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { CodexSession } from "../rig/codex.ts";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { type Json, Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { freePort } from "../support/relay.ts";
import { C2C, until, World } from "../support/world.ts";
import { REAL, Stage } from "./stage.ts";

Deno.test("a managed Codex", REAL, async (t) => {
  await using world = new World();
  const stage = await Stage.set(world);
  const { rig, model, alice } = stage;
  const instance = async (): Promise<Json> => (await alice.json(["instances"]))[0];
  const servers = () => processesOf(world).filter(({ command }) => command.includes(" app-server "));
  const config = join(rig.folder, "config.toml");
  Deno.writeTextFileSync(config, Deno.readTextFileSync(config).replace("http://127.0.0.1", "http://localhost"));
  let codex: CodexSession = await rig.open([C2C, "start", "codex", "-n", "bob"], {
    // No proxy listens there. The model is reached by name, so that only its calls are exempt.
    env: { HTTP_PROXY: `http://127.0.0.1:${freePort()}`, NO_PROXY: "localhost" },
  });
  const step = (name: string, body: () => Promise<unknown>) => stage.stepsOf(t, codex, "bob")(name, body);

  await step("wakes before its first turn, and answers under its name", async () => {
    stage.on("are you there?", { shell: "c2c send alice 'here I am'" });
    await stage.seenOnce(await alice.send("bob", "are you there?"));
    assert.deepEqual(await stage.alicesMail(), ["bob: here I am"]);
    assertShape(await instance(), { delivery_mode: "app-server", app_server_status: "online-attached" });
    assert.deepEqual((await stage.peers()).map(({ alias }) => alias), ["bob"]);
    assert.deepEqual(stage.receivers(), []);
  });

  await step("has a server that wants a token, which the server's own variables do not hold", async () => {
    const [server] = servers();
    assert.match(server!.command, /--ws-auth capability-token --ws-token-sha256 [0-9a-f]{64}$/);
    assert.doesNotMatch(Deno.readTextFileSync(`/proc/${server!.pid}/environ`), /AUTH_TOKEN/);
    const url = processesOf(world).map(({ command }) => /--remote (ws:\S+)/.exec(command)?.[1]).find(Boolean)!;
    const socket = new WebSocket(url);
    const refusal = await new Promise<Json>((resolve) => socket.onopen = socket.onerror = resolve);
    assert.match(refusal.message, /401/);
  });

  await step("shows as waiting for approval until it is given", () => stage.asksForApproval(codex));

  await step("wakes the new thread after /clear and /fork, with nothing typed, and tells it of its asks", async () => {
    const ask = await alice.json(["ask", "bob", "review the parser"]);
    let { sessionId } = await model.waitFor("review the parser");
    await model.waitFor("You hold 1 open ask");
    for (const command of ["/clear", "/fork"]) {
      await stage.idle("bob");
      const left = sessionId, loaded = rig.threadLocks();
      await codex.submit(command);
      const lock = await until("the new thread", () => rig.threadLocks().find((name) => !loaded.includes(name)));
      const env = { C2C_MCP_SESSION_ID: lock.replace(".lock", "") };
      await until("it to be bob's", async () => /bob/.test((await world.c2c(["whoami"], { env })).stdout));
      const request = await stage.seenOnce(await alice.send("bob", `after leaving ${left}`));
      sessionId = request.sessionId;
      assert.notEqual(sessionId, left);
      assert.match(request.fresh, /You are "bob".*You hold 1 open ask.*review the parser/s);
    }
    await world.c2c(["ack", ask.message_id, "done"], { env: { C2C_MCP_SESSION_ID: sessionId! } });
    assert.deepEqual(await stage.alicesMail(), ["bob: done"]);
  });

  await step("is not restarted in the middle of a turn, and goes on with its thread after a restart", async () => {
    const finish = stage.holdAt("long job");
    await codex.submit("long job");
    await model.waitFor("long job");
    assert.equal((await alice.c2c(["restart", "bob"])).code, 2);
    finish("The job is done");
    await codex.waitFor("The job is done");

    await until("the restart", async () => (await alice.c2c(["restart", "bob"])).code === 0);

    assert.match((await stage.seenOnce(await alice.send("bob", "after the restart"))).full, /long job/);
  });

  await step("leaves nothing running when stopped, and gets the mail of that time when resumed", async () => {
    await alice.ok(["stop", "bob"]);
    await codex.waitForExit();
    assert.deepEqual(servers(), []);
    const receipt = await alice.send("bob", "while you were out");
    assert.equal(receipt.queued_offline, true);

    codex = await rig.open([C2C, "resume", "codex", "bob"]);

    assert.match((await stage.seenOnce(receipt)).full, /long job/);
  });

  await step("starts afresh with `new`, from a kickoff prompt", async () => {
    await alice.ok(["stop", "bob"]);
    codex = await rig.open([C2C, "new", "codex", "-n", "bob", "--prompt=-- begin here"]);
    const { full } = await model.waitFor("-- begin here");
    assert.match(full, /You are "bob"/);
    assert.doesNotMatch(full, /long job/);
  });

  await step("hands a thread to another name with --thread-id, and refuses one that does not exist", async () => {
    await alice.ok(["stop", "bob"]);
    const options = { cwd: stage.project, env: rig.env };
    assertRefused(await world.c2c(["start", "codex", "--thread-id", crypto.randomUUID()], options), /has no thread/);
    assert.deepEqual(servers(), []);
    const thread = model.requestsWith("long job")[0]!.sessionId!;

    const carol = await rig.open([C2C, "start", "codex", "-n", "carol", "--thread-id", thread]);

    assert.equal((await stage.seenOnce(await alice.send("carol", "for carol"))).sessionId, thread);
    await carol.stop();
    codex = await rig.open([C2C, "resume", "codex", "bob"]);
  });

  await t.step("goes on running after an uninstall, but is woken no more", async () => {
    assertShape((await alice.json(["uninstall", "codex"])).processes, [{ name: "bob", action: "stop" }]);
    assertShape((await alice.send("bob", "too late")).wake, { expected: false, reason: /uninstalled/ });
    assertShape(await instance(), { status: "running" });
  });
});

scenario("an old Codex is started with hooks alone, and says so", async (world) => {
  const user = new Peer(world);
  await user.ok(["install", "codex"]);
  // A stand-in: to anything with --help it prints a help that knows no queue.
  const old = join(world.dir, "codex");
  Deno.writeTextFileSync(old, '#!/bin/sh\ncase "$*" in *--help) exec echo Usage;; esac\necho "ran: $*"\nexec cat\n', {
    mode: 0o755,
  });

  const pane = await new Tmux(world).open([C2C, "start", "codex", "--bin", old, "--yolo", "--prompt", "begin"]);

  assert.match(await pane.waitFor("ran: --dangerously-bypass-approvals-and-sandbox -- begin"), /older than 0\.157/);
  assertShape(await user.json(["instances"]), [{ delivery_mode: "hooks", app_server_status: "failed-startup" }]);
}, needs("tmux"));
