// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { Dashboard } from "../dashboard/dashboard.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { filesHolding, pathsUnder, stateHome, storePath } from "../support/layout.ts";
import { Monitor } from "../support/monitor.ts";
import { contents, Peer, peers } from "../support/peer.ts";
import { pairedMachines, Relay } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

const CODEX_LIMIT = 10_000;
const END = "the-very-end";
const LONG = `${"語🙂 and a line\r\n".repeat(1600)}${END}`;

/** `bob` runs its commands in the shell of a client that shows 10,000 bytes of them. */
async function annAndAgent(world: World) {
  const ann = await Peer.register(world, "ann");
  return { ann, bob: await Peer.register(world, "bob", { env: { C2C_MCP_CLIENT_TYPE: "codex" } }) };
}

function isKept(world: World, text = END) {
  return filesHolding(stateHome(world), text).length > 0;
}

function assertFits(output: string) {
  assert.ok(new TextEncoder().encode(output).length <= CODEX_LIMIT, `${output.length} characters`);
}

/** Runs `read`, and gives the page and the words of the command that it names. */
async function page(reader: Peer, words: string[]) {
  const { stdout, stderr } = await reader.ok(words);
  assertFits(stdout + stderr);
  const [, text, next] = /^(.*?)(?:\n… \(bytes [^\n]* run: c2c ([^\n]*)\))?\n$/s.exec(stdout)!;
  return { text: text!, next: next?.split(" ") };
}

scenario("no reply and no ack destroys an ephemeral body of which only the start was shown", async (world) => {
  const ann = await Peer.register(world, "ann"), claude = await Hooked.start(world);
  const { message_id } = await ann.send(claude.alias, LONG + LONG, "--ephemeral");
  assert.match(await claude.prompt(), /the start of/);

  await claude.send("ann", "reading it now", "--reply-to", message_id, "--note");
  assert.ok(isKept(world), "a reply");
  await claude.fire("Stop");
  await claude.ok(["send-all", "--reply-to", message_id, "to all"]);
  await claude.ok(["rooms", "send", "dev", "--reply-to", message_id, "in a room"]);
  await claude.ok(["peek-inbox"]);
  assertShape(await claude.json(["ack-inbox", message_id]), { acknowledged: [], missing: [], kept: [{ message_id }] });
  assert.match((await claude.ok(["ack-inbox", message_id])).stdout, new RegExp(`c2c read ${message_id}`));
  for (const words of [["poll-inbox"], ["wait", "--from", "ann"], ["sweep"], ["purge", "--older-than", "0s"]]) {
    await claude.ok(words);
    assert.ok(isKept(world), words[0]);
  }

  assertShape(await claude.json(["ack-inbox", "--discard", message_id]), { acknowledged: [message_id] });
  assert.ok(!isKept(world));
});

scenario("a reply or an ack ends an ephemeral message once a hook, a peek or a monitor has shown it", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob"), claude = await Hooked.start(world);
  const hooked = await ann.send(claude.alias, "by-hook", "--ephemeral");
  await claude.prompt();
  await claude.send("ann", "got it", "--reply-to", hooked.message_id);
  assert.ok(!isKept(world, "by-hook"));

  const { message_id } = await ann.send("bob", "by-peek", "--ephemeral");
  assertShape(await bob.json(["ack-inbox", message_id]), { acknowledged: [] });
  assert.deepEqual(await bob.peek(), ["by-peek"]);
  assertShape(await bob.json(["ack-inbox", message_id]), { acknowledged: [message_id], kept: undefined });

  const monitor = await Monitor.start(bob);
  const watched = await ann.send("bob", "by-monitor", "--ephemeral");
  await ann.send("bob", "lasting");
  await monitor.bodiesUpTo("lasting");
  await until("the ack", async () => (await bob.json(["ack-inbox", watched.message_id])).acknowledged.length);
  assert.deepEqual(pathsUnder(`${stateHome(world)}/ephemeral`), []);
});

scenario("the dashboard, which shows no ephemeral body, marks none read", async (world) => {
  const ann = await Peer.register(world, "ann"), dashboard = await Dashboard.start(world);
  const { message_id } = await ann.send("human", END, "--ephemeral");
  assertShape(await dashboard.ask("mark_read", { message_ids: [message_id] }), { text: /c2c read/, is_warning: true });
  await dashboard.ask("reply", { message_id, content: "later", note: false });
  assert.ok(isKept(world));
});

scenario("before a model, read comes in pages, and an ephemeral body goes with the last unseen one", async (world) => {
  const { ann, bob } = await annAndAgent(world);
  const { message_id } = await ann.send("bob", LONG, "--ephemeral");
  assertRefused(await bob.c2c(["read", message_id, "--offset", "999999"]), /only \d+ bytes/);

  const first = await page(bob, ["read", message_id]);
  const last = await page(bob, ["read", message_id, "--offset", `${new TextEncoder().encode(LONG).length - 12}`]);
  assert.deepEqual(last, { text: END, next: first.next });
  let { text: whole, next } = first;
  for (let text; next; whole += text) {
    assert.ok(isKept(world));
    ({ text, next } = await page(bob, next));
  }

  assert.equal(whole, LONG);
  assert.deepEqual(pathsUnder(`${stateHome(world)}/ephemeral`), []);
  assertRefused(await bob.c2c(["read", message_id]), /was ephemeral/);
});

scenario("--raw, --json and a script's pipe get a body whole, and keep one that a client may cut", async (world) => {
  const { ann, bob } = await annAndAgent(world);
  const { message_id } = await ann.send("bob", LONG, "--ephemeral");
  assertShape(await bob.ok(["read", message_id, "--raw"]), { stdout: LONG, stderr: /is kept.*ack-inbox --discard/ });
  assertShape(await bob.json(["read", message_id]), { content: LONG, truncated: undefined });
  assert.ok(isKept(world));

  const forScript = await bob.send("ann", `${LONG}, for a script`, "--ephemeral");
  assertShape(await ann.ok(["read", forScript.message_id]), { stdout: `${LONG}, for a script`, stderr: "" });
  assert.ok(!isKept(world, "for a script"));
});

scenario("the read tool pages a body, however much escaping makes it grow", async (world) => {
  const ann = await Peer.register(world, "ann"), bob = new Harness(world, { client: "pi" });
  await bob.ask("start", { session_id: "bob-session", alias: "bob" });
  const body = `${'<c2c "\x7f\n語'.repeat(2000)}${END}`;
  const { message_id } = await ann.send("bob", body, "--ephemeral");
  assertFits((await bob.ask("tool", { name: "poll_inbox" })).text);
  let whole = "";
  for (let offset = 0; offset !== undefined;) {
    assert.ok(isKept(world));
    const { text } = await bob.ask("tool", { name: "read", arguments: { message_id, offset } });
    assertFits(text);
    const row = JSON.parse(text.split("\n")[0]);
    whole += row.content;
    offset = row.next_offset;
  }
  assert.equal(whole, body);
  await until("the body to go", () => !isKept(world));
});

scenario("polls, waits and ask --wait take no ephemeral body that the client would cut", async (world) => {
  const { ann, bob } = await annAndAgent(world);
  // Fewer characters than the limit, and more bytes.
  const wide = `${"語".repeat(5000)}${END}`;
  for (const json of [[], ["--json"]]) {
    for (
      const words of [["poll-inbox"], ["wait-inbox"], ["wait", "--from", "ann"], ["ask", "ann", "Well?", "--wait"]]
    ) {
      const asking = words[0] === "ask" ? bob.ok([...words, ...json]) : undefined;
      const ask = asking && await until("the ask", async () => (await ann.json(["poll-inbox"]))[0]);
      const { message_id } = await ann.send("bob", wide, "--ephemeral", ...ask ? ["--reply-to", ask.message_id] : []);
      const { stdout } = await (asking ?? bob.ok([...words, ...json]));
      assertFits(stdout);
      assert.ok(stdout.includes(`c2c read ${message_id}`) && isKept(world), [...words, ...json].join(" "));
      assert.deepEqual(await bob.poll(), []);
      await bob.ok(["ack-inbox", "--discard", message_id]);
    }
  }

  await ann.send("bob", LONG);
  await ann.send("bob", "short, but behind a long one", "--ephemeral");
  assert.deepEqual([await bob.poll(), await bob.poll()], [[LONG], ["short, but behind a long one"]]);
});

scenario("an agent's monitor and OpenCode's spool say how to read an ephemeral body, and leave it", async (world) => {
  const { ann, bob } = await annAndAgent(world);
  const spooled = await ann.send("bob", "not-for-the-spool", "--ephemeral");
  const { messages } = await bob.json(["oc-plugin", "drain-inbox-to-spool", "--spool-path", "spool.json"]);
  assert.match(contents(messages).join(), new RegExp(`c2c read ${spooled.message_id}`));
  assert.equal((await page(bob, ["read", spooled.message_id])).text, "not-for-the-spool");
  assert.deepEqual(filesHolding(world.home, "not-for-the-spool"), []);

  const monitor = await Monitor.start(bob, "--drain");
  const { message_id } = await ann.send("bob", "not-for-a-line", "--ephemeral");
  await ann.send("bob", "lasting");
  await monitor.bodiesUpTo("lasting");
  assertShape(monitor.events(), [{ truncated: true, content: new RegExp(`c2c read ${message_id}`) }, {}]);
  assert.equal((await page(bob, ["read", message_id])).text, "not-for-a-line");
});

scenario("a reply from another machine destroys the body on neither", async (world) => {
  const { laptop, server } = await pairedMachines(world, await Relay.start(world));
  const ann = await Peer.register(laptop.world, "ann"), { bob } = await annAndAgent(server.world);
  const { message_id } = await ann.send("bob@server", LONG, "--ephemeral");
  await bob.ok(["wait-inbox"]);
  await bob.send("ann@laptop", "reading it now", "--reply-to", message_id);
  await ann.ok(["wait-inbox"]);
  assert.ok(isKept(server.world));

  for (let next = ["read", message_id]; next;) ({ next } = await page(bob, next));
  await until("both to forget it", () => !isKept(server.world) && !isKept(laptop.world));
});

scenario("a key tells an ephemeral retry from another message, also once the first has been read", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const send = (body: string) => ann.c2c(["send", "--json", "--ephemeral", "--key", "the-key", "bob", body]);
  const { message_id } = JSON.parse((await send("pin 1234")).stdout);
  for (const unread of [["pin 1234"], []]) {
    assertRefused(await send("pin 9876"), /another message/);
    assertShape(JSON.parse((await send("pin 1234")).stdout), { message_id, duplicate: true });
    assert.deepEqual(await bob.poll(), unread);
  }
  assert.deepEqual([isKept(world, "pin 1234"), isKept(world, "the-key")], [false, false]);

  using database = new DatabaseSync(storePath(world));
  database.exec("UPDATE copies SET endedAt = endedAt - 601");
  await ann.ok(["sweep"]);
  assert.deepEqual(pathsUnder(`${stateHome(world)}/ephemeral`), []);
  for (const body of ["pin 1234", "pin 9876"]) assertRefused(await send(body), /If it is a retry, the first arrived/);
  assert.deepEqual(await bob.poll(), []);
});

scenario("a used key is refused for the same words sent in any other way", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob", "carol");
  const namesake = await Peer.register(world, "bob", {
    sessionId: "namesake",
    env: { C2C_MCP_BROKER_ROOT: `${stateHome(world)}/repos/0123456789ab/broker` },
  });
  const parent = await bob.send("ann", "a question");
  const body = "🔴 FAIL: it broke", key = ["--key", "k bob"];
  await ann.send("bob", body, ...key);
  for (
    const words of [
      ["send", "bob", body, "--ephemeral", ...key],
      ["send", "bob", body, "--note", ...key],
      ["send", "bob", body, "--reply-to", parent.message_id, ...key],
      ["send", "bob", "it broke", "--fail", ...key],
      ["send", "--session", namesake.sessionId, body, ...key],
      ["ask", "bob", body, "--key", "k"],
    ]
  ) assertRefused(await ann.c2c(words), /another message/);

  const ask = ["ask", "bob", "Who can?", "--key", "passed"], { message_id } = await ann.json(ask);
  await ann.ok(["delegate", message_id, "carol"]);
  assertShape(await ann.json(ask), { message_id, duplicate: true });

  const post = ["rooms", "send", "dev", "news", "--key", "posted"];
  await ann.ok(["rooms", "join", "dev"]);
  await ann.ok(post);
  await bob.ok(["rooms", "join", "dev"]);
  assertShape(await ann.json(post), { delivered_to: [], duplicate: true });
});
