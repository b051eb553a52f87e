// Runs in the compiled form too.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Hooked } from "../claude/hooked.ts";
import { withPreload } from "../support/build.ts";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import type { RunOptions } from "../support/world.ts";

const PROBE = fileURLToPath(new URL("probe.js", import.meta.url));

async function probed(peer: Peer, args: string[], options: RunOptions = {}) {
  const env = { PROBE_FOLDER: peer.cwd, ...options.env };
  const { stdout, stderr } = await peer.run([...withPreload(PROBE), ...args], {
    ...options,
    env,
  });
  const output = stdout + stderr;
  return { output, allowed: /^allowed: (.*)/.exec(output)?.[1] ?? output };
}

scenario(
  "a hook that is handling mail can open no socket, start no program and write only c2c's files",
  async (world) => {
    const ann = await Peer.register(world, "ann");
    const claude = new Hooked(world);
    await ann.json(["send", "--session", claude.sessionId, "waiting for you"]);

    // This run also registers the session, which takes git and ps.
    const { output, allowed } = await probed(claude, ["hook", "claude"], claude.payload("UserPromptSubmit"));

    assert.match(output, /waiting for you/);
    assert.equal(allowed, "writeOwn");
  },
);

scenario("polls and reads can do no more than a hook", async (world) => {
  const [ann, bob] = [await Peer.register(world, "ann"), await Peer.register(world, "bob")];
  for (const command of ["peek-inbox", "poll-inbox", "wait-inbox", "history", "read"]) {
    const { message_id } = await ann.send("bob", "the body");
    const { output, allowed } = await probed(bob, command === "read" ? [command, message_id] : [command]);
    assert.match(output, /the body/);
    assert.equal(allowed, "writeOwn", command);
  }
});

scenario("send has no network and no files but c2c's, and install has no network", async (world) => {
  const [ann] = [await Peer.register(world, "ann"), await Peer.register(world, "bob")];
  assert.equal((await probed(ann, ["send", "bob", "hello"])).allowed, "program,regain,writeOwn");
  assert.equal(
    (await probed(ann, ["install", "claude"])).allowed,
    "program,writeOutside,writeSettings,readOutside,regain,writeOwn",
  );
});

scenario("backup and restore reach no file beside the one that they are given", async (world) => {
  const ann = await Peer.register(world, "ann");
  assert.equal((await probed(ann, ["backup", "b.db"])).allowed, "writeOwn");
  assert.equal((await probed(ann, ["restore", "b.db"])).allowed, "program,regain,writeOwn");
});
