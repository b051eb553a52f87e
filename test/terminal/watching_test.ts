import assert from "node:assert/strict";
import { join } from "node:path";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { Monitor } from "../support/monitor.ts";
import { peers } from "../support/peer.ts";
import { until, type World } from "../support/world.ts";

scenario("rooms tail shows the last posts, then each new one once, and takes no mail", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  for (const peer of [ann, bob]) await peer.ok(["rooms", "join", "dev"]);
  for (const body of ["one", "two"]) await ann.ok(["rooms", "send", "dev", body]);

  const tail = new Monitor(bob.spawn(["rooms", "tail", "dev", "-n", "1", "--json"]));
  await tail.line("two");
  await ann.ok(["rooms", "send", "dev", "three"]);
  await ann.ok(["rooms", "send", "dev", "four"]);
  await tail.line("four");
  await tail.stop();

  assert.deepEqual(tail.lines.map((line) => JSON.parse(line).content), ["two", "three", "four"]);
  assert.deepEqual(await bob.peek(), ["one", "two", "three", "four"]);
  await ann.ok(["rooms", "create", "inner", "--visibility", "gated"]);
  assertRefused(await bob.c2c(["rooms", "tail", "inner"]), /member/);
});

scenario("statusline is one line about the session, or else the person", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["ask", "bob,human", "Ready?"]);
  await ann.send("bob", "hello");
  await bob.ok(["dnd", "on"]);

  const bobs = "c2c bob · 2 unread · 1 ask · 1 peer · do-not-disturb\n";
  assert.equal((await bob.ok(["statusline"])).stdout, bobs);
  assert.equal((await world.c2c(["statusline", "--stdin"], { stdin: '{"session_id":"bob-session"}' })).stdout, bobs);
  assertRefused(await world.c2c(["statusline", "--stdin"], { stdin: "{" }), /session_id/);
  await bob.kill();
  assert.equal((await world.c2c(["statusline"])).stdout, "c2c human · 1 unread · 1 ask · 1 peer\n");
  assertShape(await ann.json(["statusline"]), { alias: "ann", unread: 0, peers: 0, paused: false });
}, needs("ps"));

/** Stands in for the desktop, and gives a function that waits for a number of notices. */
function desktopOf(world: World) {
  const log = join(world.dir, "notices");
  for (const name of ["notify-send", "osascript"]) {
    const standIn = `#!/bin/sh\nshift $(($# - 3)); printf '%s|%s|%s\\n' "$@" >>${log}\n`;
    Deno.writeTextFileSync(join(world.dir, name), standIn, { mode: 0o755 });
  }
  Deno.writeTextFileSync(log, "");
  world.env.PATH = `${world.dir}:${world.env.PATH}`;
  return (count: number) =>
    until("the notices", () => Deno.readTextFileSync(log).split("\n").length > count && Deno.readTextFileSync(log));
}

scenario("an ask of the person shows on the desktop, as text, unless that is switched off", async (world) => {
  const notices = desktopOf(world);
  const [ann, bob] = await peers(world, "ann", "bob");

  await bob.ok(["config", "set", "desktopNotice", "off"]);
  await bob.ok(["ask", "human", "unannounced"]);
  await ann.send("human", "no ask");
  const { message_id } = await ann.json(["ask", "bob", "Passed on"]);
  await ann.ok(["ask", "human", "--", '-u $(id) "`id`"']);
  await notices(1);
  await bob.ok(["delegate", message_id, "human"]);

  assert.equal(await notices(2), '--|c2c: ann asks|-u $(id) "`id`"\n--|c2c: ann asks|Passed on\n');
});

scenario(
  "the next hook shows the notice of an ask from a sandbox or a schedule, once, if it is open",
  async (world) => {
    const notices = desktopOf(world);
    const [ann] = await peers(world, "ann");
    const claude = new Hooked(world), hook = () => claude.ok(["hook", "claude"], claude.payload("Stop"));
    const refusing = Deno.makeTempDirSync({ dir: world.dir });
    for (const name of ["notify-send", "osascript"]) {
      Deno.writeTextFileSync(join(refusing, name), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
    }
    const sandboxed = { env: { SANDBOX_RUNTIME: "1", PATH: `${refusing}:${world.env.PATH}` } };

    const { message_id } = await ann.json(["ask", "human", "Closed"], sandboxed);
    await ann.ok(["ask", "human", "Hidden"], sandboxed);
    assert.equal((await world.c2c(["ack", message_id, "done"])).code, 0);
    await hook();
    await notices(1);

    await ann.ok(["schedule", "create", "human", "1s", "--ask", "Scheduled"]);
    await until("a poll to fire it", async () => {
      await ann.poll();
      return (await world.c2c(["log"])).stdout.includes("Scheduled");
    });
    await hook();

    assert.equal(await notices(2), "--|c2c: ann asks|Hidden\n--|c2c: ann asks|Scheduled\n");
  },
);
