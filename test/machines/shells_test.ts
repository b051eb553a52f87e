// Takes about 10 s on 0.8 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { parse } from "smol-toml";
import { shellCommand } from "../../src/util/shell.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { standInForJobs } from "../support/jobs.ts";
import { type Json, Peer, peers } from "../support/peer.ts";
import { killAll, processesOf } from "../support/processes.ts";
import { C2C, until } from "../support/world.ts";

scenario("an IDE's NODE_OPTIONS neither breaks nor pollutes a command, and reaches a job as it was", async (world) => {
  standInForJobs(world);
  const noisy = join(world.dir, "bootloader.cjs");
  Deno.writeTextFileSync(noisy, 'console.log("Debugger attached");');
  for (const script of [noisy, join(world.dir, "missing.cjs")]) {
    const NODE_OPTIONS = `--require ${script}`, ann = new Peer(world, { env: { NODE_OPTIONS } });

    await ann.json(["spawn", "claude", 'echo "$NODE_OPTIONS"']);

    assert.equal((await ann.json(["wait-inbox"]))[0].content.split("\n\n")[1], NODE_OPTIONS);
  }
});

scenario("any words stay the same words in sh, bash, zsh and fish", async (world) => {
  const word = fc.string({ unit: fc.constantFrom(..."a '\"$;&|(){}*~#%`\\é日"), maxLength: 8 });
  const words = await fc.sample(word, { seed: 15, numRuns: 500 });
  for (const shell of ["sh", "bash", toolPath("zsh"), toolPath("fish")]) {
    const { stdout } = await world.run([shell, "-c", shellCommand(["/usr/bin/printf", "%s\\n", ...words])]);
    assert.deepEqual(stdout.split("\n").slice(0, -1), words, shell);
  }
}, needs("fish", "zsh"));

scenario("hooks work from a home with blanks, quotes and other scripts in its path, in fish too", async (world) => {
  const HOME = world.env.HOME = join(world.home, `Zoë O'Neil "日本" #1 $HOME`), c2c = join(HOME, ".local/bin/c2c");
  Deno.mkdirSync(HOME);
  world.defer(() => until("its receivers to end", () => killAll(processesOf({ home: HOME }))));
  const [ann] = await peers(world, "ann");
  await ann.ok(["install", "self"]);
  for (const client of ["claude", "codex"]) assert.equal((await ann.run([c2c, "install", client])).code, 0);
  const { hooks } = parse(Deno.readTextFileSync(join(HOME, ".codex/config.toml"))) as Json;
  const claude = await Hooked.start(world), codex = new Peer(world, { env: { C2C_MCP_SESSION_ID: "" } });
  const inFish = (event: string) =>
    codex.run([toolPath("fish"), "-c", hooks[event][0].hooks[0].command], {
      stdin: JSON.stringify({
        session_id: "thread",
        hook_event_name: event,
        source: "startup",
        turn_id: "1",
        prompt: "Go",
      }),
    });
  await claude.prompt();
  for (const event of ["SessionStart", "UserPromptSubmit"]) assertShape(await inFish(event), { code: 0, stderr: "" });

  for (const session of ["thread", claude.sessionId]) await ann.ok(["send", "--session", session, "it arrives"]);

  assert.match((await inFish("PostToolUse")).stdout, /it arrives/);
  const settings = JSON.parse(Deno.readTextFileSync(join(HOME, ".claude/settings.json")));
  const toolHook = ["sh", "-c", settings.hooks.PostToolBatch[0].hooks[0].command];
  assert.match((await claude.run(toolHook, claude.payload("PostToolBatch"))).stdout, /it arrives/);
  assert.equal((await ann.run([c2c, "install", "codex"])).stdout, "Nothing to change.\n");
  assert.equal((await ann.run([c2c, "uninstall", "all"])).code, 0);
}, needs("fish"));

scenario("a client is known by its program's name, and not by a folder's", async (world) => {
  const clientBelow = async (path: string) => {
    const script = join(world.dir, path), host = await Host.start(world, "script");
    Deno.mkdirSync(join(script, ".."), { recursive: true });
    Deno.writeTextFileSync(script, `#!/bin/sh\n"${C2C}" register --json -s ${crypto.randomUUID()}; :\n`, {
      mode: 0o755,
    });
    const { alias } = JSON.parse((await host.run([script])).stdout);
    return /^(pi|codex|gemini|claude)-/.exec(alias)?.[1];
  };
  const cases = {
    "home/pi/bin/deploy": undefined,
    "work/codex/build.sh": undefined,
    "Ann Lee/my bin/codex": "codex",
    "lib/node_modules/@google/gemini-cli/dist/index.js": "gemini",
    "home/pi/.local/share/claude/versions/2.1.0": "claude",
  };
  for (const [path, client] of Object.entries(cases)) assert.equal(await clientBelow(path), client, path);
}, needs("ps"));
