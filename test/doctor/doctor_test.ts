// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { repoRoot } from "../support/layout.ts";
import { type Caller, Peer, peers } from "../support/peer.ts";
import { type RunOptions, until } from "../support/world.ts";

/** The findings that are not "ok". It checks that each has a remedy, and that only a failure fails the command. */
async function problems(user: Caller, words: string[] = [], options?: RunOptions) {
  const { code, stdout, stderr } = await user.c2c(["doctor", ...words, "--json"], options);
  assert.ok(stdout, stderr);
  // The machine that runs the tests may lack git or ps.
  const found = JSON.parse(stdout).findings.filter(({ status, check }) => status !== "ok" && check !== "system");
  for (const { remedy } of found) assert.match(remedy, /\w/);
  assert.equal(code, found.some(({ status }) => status === "failure") ? 1 : 0);
  return found;
}

function save(path: string, text: string, mode?: number) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text, { mode });
}

scenario(
  "doctor names a client that is not set up, then drift, which --fix mends with the saved options",
  async (world) => {
    const user = new Peer(world), settings = join(world.home, ".claude/settings.json");
    assert.deepEqual(await problems(user), []);
    save(settings, "{}");
    assertShape(await problems(user), [{ status: "warning", remedy: /c2c install claude/ }]);
    await user.ok(["install", "claude", "--with-mcp", "--global"]);
    assert.deepEqual(await problems(user), []);
    const installed = JSON.parse(Deno.readTextFileSync(settings));

    save(settings, JSON.stringify({ model: "opus" }));

    assertShape(await problems(user, ["hooks"]), [{ code: "DRIFT", message: /settings\.json/ }]);
    assert.match((await user.ok(["doctor", "hooks", "--fix"])).stdout, /^FIXED /);
    assert.deepEqual(JSON.parse(Deno.readTextFileSync(settings)), { model: "opus", ...installed });
    Deno.removeSync(join(world.home, ".claude/skills"), { recursive: true });
    assertShape(await problems(user), [{ code: "MISSING", message: /SKILL\.md/ }]);
    save(settings, "{");
    assertShape(await problems(user, ["--fix"]), [{ code: "UNREADABLE", message: /line 1/ }]);
  },
);

scenario("doctor notices that hooks call another c2c, and that it has gone", async (world) => {
  const user = new Peer(world), dest = join(world.dir, "old place");
  await user.ok(["install", "self", "--dest", dest]);
  assert.equal((await user.run([join(dest, "c2c"), "install", "claude"])).code, 0);
  assertShape(await problems(user), [{ status: "warning", code: "OTHER" }]);
  assertShape((await user.json(["health"])).plugins, [{ status: "yellow" }]);

  Deno.renameSync(dest, join(world.dir, "new place"));

  assertShape(await problems(user), [{ status: "failure", code: "MOVED", message: /old place/ }]);
  assert.deepEqual(await problems(user, ["--fix"]), []);
  assert.doesNotMatch(Deno.readTextFileSync(join(world.home, ".claude/settings.json")), /old place/);
});

scenario(
  "doctor finds the setting that switches Claude Code's hooks off, unless a stronger one undoes it",
  async (world) => {
    const project = join(world.dir, "app"), shared = join(project, ".claude/settings.json");
    save(shared, '\ufeff{\r\n // quiet\r\n "disableAllHooks": true\r\n}');
    const user = new Peer(world, { cwd: project });
    await user.ok(["install", "claude"]);

    assertShape(await problems(user), [{ code: "DISABLED", message: new RegExp(Deno.realPathSync(shared)) }]);

    save(join(project, ".claude/settings.local.json"), '{"disableAllHooks": false}');
    assert.deepEqual(await problems(user), []);
  },
);

scenario("doctor reports upstream's c2c, on the PATH and at work", async (world) => {
  const user = new Peer(world), bin = join(world.dir, "bin");
  save(join(bin, "c2c"), "#!/bin/sh\necho 0.15.1 abc1234\n", 0o755);
  const env = { PATH: `${bin}:${world.env.PATH}` };
  assertShape(await problems(user, [], { env }), [{ status: "failure", code: "UPSTREAM", message: /0\.15\.1/ }]);

  const registry = join(repoRoot(world), "registry.json");
  save(registry, "[]");
  assertShape(await problems(user), [{ status: "warning", code: "UPSTREAM" }]);
  Deno.utimeSync(registry, 1e9, 1e9);
  assert.deepEqual(await problems(user), []);
});

scenario(
  "a running session with unread mail and nothing to wake it is deaf; one that has ended is not",
  async (world) => {
    const [ann] = await peers(world, "ann");
    const session = await Hooked.start(world);
    assertShape(await problems(ann), [{ status: "warning", code: "UNARMED" }]);

    await ann.send(session.alias, "one");
    await ann.send(session.alias, "two", "--deferrable");

    const message = new RegExp(`${session.alias} has 2 unread, the oldest for \\d+ s`);
    assertShape(await problems(ann, ["hooks", "--rearm"]), [{ code: "DEAF", message, remedy: /c2c install claude/ }]);
    assertShape(await ann.json(["doctor", "delivery-mode", "--alias", session.alias]), {
      push: 1,
      deferrable: 1,
      by_sender: [{ alias: "ann", total: 2 }],
    });
    await session.kill();
    assert.deepEqual(await problems(ann), []);
  },
  needs("ps"),
);

scenario("a receiver that has outlived its agent is reported, and leaves once it is swept", async (world) => {
  const [ann] = await peers(world, "ann");
  const session = await Hooked.start(world);
  const receiver = session.spawn(["hook", "claude", "listen"]), ended = receiver.output();
  await new Blob([session.payload("Stop").stdin]).stream().pipeTo(receiver.stdin);
  await until("its receiver", async () => (await ann.json(["list"])).some(({ wake }) => wake.expected));
  receiver.kill("SIGSTOP"); // Or it would notice by itself.
  await session.kill();

  assertShape(await problems(ann), [{ code: "ORPHAN", message: new RegExp(session.alias) }]);

  assert.deepEqual(await problems(ann, ["--fix"]), []);
  assertShape(await ann.json(["list"]), [{ alias: "ann" }]);
  receiver.kill("SIGCONT");
  assert.equal((await ended).code, 0);
}, needs("ps"));
