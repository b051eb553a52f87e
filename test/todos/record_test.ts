// Takes about 10 s on 0.9 cores.
import assert from "node:assert/strict";
import { teamMembers } from "../../src/store/team.ts";
import { rowsIn } from "../agents/stage.ts";
import { Hooked } from "../claude/hooked.ts";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { age } from "../support/clock.ts";
import { envelopesIn, finishing, HARD_TEXT } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { race } from "./race.ts";
import { Agent, Queue } from "./stage.ts";

scenario("takers that race for to-dos get each exactly once", async (world) => {
  await race(world, { takers: 5, members: 2, todos: 80 });
});

scenario("the user's to-do is their word in its own repository, until an agent passes it on", async (world) => {
  const repo = await world.repo(), queue = await Queue.start(world, [], repo), tmux = new Tmux(world);
  const ann = await Peer.register(world, "ann", { cwd: await world.worktree(repo, "one") });
  const bob = await Peer.register(world, "bob", { cwd: repo });
  const stranger = await Peer.register(world, "cy", { cwd: await world.repo("other") });
  const typed = "c2c todo add one; echo piped | c2c todo add -; c2c todo add two; c2c todo add three";
  await (await tmux.open(["sh", "-c", `${typed}; echo end; exec sleep 600`], { cwd: repo })).waitFor(/^end/m);
  const [one, piped, two, three] = (await queue.lead.json(["todo"])).map(({ message_id }) => message_id);
  const trustIn = async (reader: Peer, id: string) => (await reader.json(["todo", "take", id])).trust;

  assert.deepEqual([await trustIn(ann, one), await trustIn(ann, piped)], ["user", undefined]);
  await ann.ok(["todo", "drop", one]);
  assert.equal(await trustIn(bob, one), "user");
  await ann.ok(["todo", "take", two]);
  await ann.ok(["delegate", two, "bob"]);
  assertShape((await bob.json(["poll-inbox"]))[0], { todo_id: two, trust: undefined });

  assertRefused(await stranger.c2c(["todo", "take", three]), /queue of another repository/);
  const elsewhere = "(SELECT brokerId FROM registrations WHERE alias = 'cy')";
  rowsIn(world, `UPDATE todos SET brokerId = ${elsewhere} WHERE state = 'ready'`);
  assert.equal(await trustIn(stranger, three), undefined);
}, needs("git", "tmux", "ps"));

scenario(
  "a client is taught `todo done` only once it is pre-approved, and the text arrives unchanged",
  async (world) => {
    const queue = await Queue.start(world), session = await Hooked.start(world);
    const settings = `${world.home}/.claude/settings.json`;
    Deno.mkdirSync(`${world.home}/.claude`, { recursive: true });
    for (
      const [approved, taught] of [[["ack", "reply"], /^c2c reply /], [["ack", "reply", "todo"], /^c2c todo done /]]
    ) {
      const allow = (approved as string[]).map((word) => `Bash(c2c ${word}:*)`);
      Deno.writeTextFileSync(settings, JSON.stringify({ permissions: { allow } }));
      await queue.lead.ok(["delegate", await queue.add("work"), session.alias]);

      const { shell } = finishing(envelopesIn(await session.prompt())[0], HARD_TEXT) as { shell: string };

      assert.match(shell, taught as RegExp);
      assert.match((await session.run(["sh", "-c", shell])).stdout, /is done\.$/m);
      assert.deepEqual(await queue.lead.poll(), [HARD_TEXT]);
    }
  },
);

scenario("a to-do that does not wake its holder goes back, and that holder is passed over", async (world) => {
  const queue = await Queue.start(world, [{ alias: "ann" }]);
  await Agent.start(world, "ann");
  const id = await queue.add("work");

  age(world, "ann", 300);

  assertShape(await queue.row(id), {
    state: "ready",
    history: ["ann had it, and did not wake."],
    reason: "ann has mail to read first",
  });
});

scenario("to-dos outlast a purge and a lost store, and a backup undoes nothing that has happened", async (world) => {
  const queue = await Queue.start(world, [{ alias: "zed" }]), ann = await Peer.register(world, "ann"), { lead } = queue;
  const [old, first] = [await queue.add("old"), await queue.add("first")], held = await queue.add("held");
  await queue.add("second", "--after", first, "--after", held);
  for (const id of [old, first]) await ann.ok(["todo", "take", id]), await ann.ok(["todo", "done", id, "built"]);
  await ann.ok(["todo", "take", held]);
  await lead.poll();
  const states = async () => (await lead.json(["todo"])).map(({ content, state }) => `${content} ${state}`);
  const backup = `${world.home}/backup.db`;
  await lead.ok(["backup", backup]);

  await ann.ok(["todo", "drop", held]);
  await lead.ok(["restore", backup]);
  assert.deepEqual(await states(), ["old done", "first done", "held ready", "second waiting"]);
  assert.deepEqual(await ann.json(["asks"]), []);

  assert.equal((await world.c2c(["purge", "--older-than", "0s"])).stderr, "");
  assert.deepEqual(await states(), ["first done", "held ready", "second waiting"]);

  for (const table of ["todos", "asks", "team_members"]) rowsIn(world, `DELETE FROM ${table}`);
  await lead.ok(["restore", backup]);
  assertShape(teamMembers(queue.store, queue.brokerId), [{ alias: "zed" }]);
  await ann.ok(["todo", "done", held, "built"]);
  assert.deepEqual(await states(), ["old done", "first done", "held done", "second ready"]);
});
