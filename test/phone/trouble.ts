// Takes about 85 s on 0.3 cores.
// Part of `deno task long`: the rarer paths of the phone.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { step } from "../attach/waking.ts";
import { replaceableCopy } from "../field/processes.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { editStore, filesHolding, stateHome, storePath } from "../support/layout.ts";
import { type Json, Peer } from "../support/peer.ts";
import { killAll } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { AT_A_TERMINAL, codeIn, paired, phoneProcesses } from "./stage.ts";
import { SECRET, Telegram, TOKEN } from "./telegram.ts";

function untilRestarted(world: World, former: { pid: number }[]) {
  return until("a new process", () => phoneProcesses(world).some(({ pid }) => former.every((old) => old.pid !== pid)));
}

Deno.test("an ask on the phone", AT_A_TERMINAL, async (t) => {
  await using world = new World();
  const { telegram, ann, onPhone } = await paired(world), bob = await Peer.register(world, "bob", { cwd: ann.cwd });
  const ask = async (text: string) => {
    const receipt = await ann.json(["ask", "human", text]);
    return { id: receipt.message_id, question: await onPhone(receipt, text) };
  };
  /** What the bot has said of a question, once it has dealt with all that has happened. */
  const toldOf = async ({ message_id }: Json) => {
    for (const text of [crypto.randomUUID(), crypto.randomUUID()]) await onPhone(await bob.send("human", text), text);
    return telegram.sent.filter((sent) => sent.reply_parameters?.message_id === message_id).map(({ text }) => text);
  };

  await step(t, "that is answered elsewhere is said to be, and a reply only adds to it", async () => {
    const { id, question } = await ask("Red or blue?");
    await world.c2c(["reply", id, "red"]);
    await telegram.shows("has been answered");
    assert.deepEqual(await toldOf(question), ["That ask has been answered."]);
    assert.match(
      await telegram.say("dark red", { reply_to_message: question }),
      /answered.*plain message.*Sent to ann/,
    );
    assert.deepEqual(await ann.poll(), ["red", "dark red"]);
  });

  await step(t, "that expires while the process is down is said to be closed", async () => {
    const { id, question } = await ask("Today?");
    await until("all to be gone", () => killAll(phoneProcesses(world, { withKeeper: true })));
    editStore(
      world,
      `UPDATE asks SET expiresAt = 1 WHERE messageRow = (SELECT id FROM messages WHERE messageId = '${id}')`,
    );
    assert.match((await ann.poll()).join(), /has expired/);
    await ann.ok(["whoami"]);
    await telegram.shows("closed unanswered");
    assert.deepEqual(await toldOf(question), ["That ask has been closed unanswered."]);
  });

  await step(t, "that its asker gives to another is said to be theirs, once, and a reply leaves it open", async () => {
    const { id, question } = await ask("Who knows?");
    await ann.ok(["delegate", id, "bob"]);
    assertShape(await toldOf(question), [/is now with bob/]);
    assert.match(await telegram.say("I do", { reply_to_message: question }), /^That ask has gone to bob/);
    assertShape(await bob.json(["asks"]), [{ message_id: id }]);
    await Promise.all([ann.poll(), bob.poll()]);
  });

  await step(t, "is not answered by a mistyped command, and can be delegated by a reply", async () => {
    const { question: reply_to_message } = await ask("Deploy?");
    for (const text of ["/delegate", "/ask bob", "/pause ann"]) {
      assert.match(await telegram.say(text, { reply_to_message }), /to nobody/);
    }
    assert.deepEqual(await ann.poll(), []);
    assert.match(await telegram.say("/delegate bob", { reply_to_message }), /now with bob/);
    assert.deepEqual([await bob.poll(), await toldOf(reply_to_message)], [["Deploy?"], []]);
  });

  await step(t, "that is retracted while Telegram takes it is said to be", async () => {
    const release = Promise.withResolvers<undefined>();
    telegram.intercept = (_, { text }) => text?.includes("In flight?") ? release.promise : undefined;
    const { message_id } = await ann.json(["ask", "human", "In flight?"]);
    await until("the request", () => telegram.calls.some(({ body }) => body.text?.includes("In flight?")));
    await ann.ok(["retract", message_id]);
    release.resolve(undefined);
    assertShape(await toldOf(await telegram.shows("In flight?")), [/ann has retracted the ask/]);
  });
});

scenario("mail on the phone is read once the person writes below it", async (world) => {
  const { telegram, ann, onPhone } = await paired(world);
  const stateOf = async ({ message_id }: Json) => (await ann.json(["trace", message_id])).copies[0].state;
  const secret = await ann.send("human", "hunter2", "--ephemeral"), short = await ann.send("human", "short");
  const long = await ann.send("human", "x".repeat(20_000));
  await onPhone(long, "The rest is at a terminal");
  assert.equal(await stateOf(short), "stored");
  await telegram.say("/who");
  assert.deepEqual(await Promise.all([secret, short, long].map(stateOf)), ["stored", "seen", "stored"]);
}, AT_A_TERMINAL);

scenario(
  "an old ask or to-do goes to the phone when it is handed to the person, but not their old mail",
  async (world) => {
    const cwd = await world.repo("old"),
      [bob, cat] = await Promise.all(["bob", "cat"].map((alias) => Peer.register(world, alias, { cwd })));
    await bob.send("human", "Stale news");
    const ask = await bob.json(["ask", "cat", "Which port?"]), todo = await bob.json(["todo", "add", "Paint the shed"]);
    editStore(world, `UPDATE messages SET ts = ts - 40 * 24 * 3600 WHERE intent = 'todo'`);
    const { telegram, ann, onPhone } = await paired(world);
    await cat.ok(["delegate", ask.message_id, "human"]);
    await bob.ok(["delegate", todo.message_id, "human"]);
    await onPhone(await ann.send("human", "Last"), "Last");
    for (const text of ["Which port?", "Paint the shed"]) {
      const reply_to_message = await telegram.shows(`asks\n${text}`);
      assert.equal(reply_to_message.disable_notification, false);
      await telegram.say(`Done: ${text}`, { reply_to_message });
    }
    assertShape((await bob.poll()).slice(-2), ["Done: Which port?", "Done: Paint the shed"]);
    assert.deepEqual(telegram.sent.filter(({ text }) => text.includes("Stale")), []);
  },
  AT_A_TERMINAL,
);

scenario("mail appears once, though the store is locked for long just as it has been sent", async (world) => {
  const { telegram, ann, onPhone } = await paired(world);
  using database = new DatabaseSync(storePath(world));
  const locked = Promise.withResolvers<void>();
  telegram.intercept = (method) => {
    if (method !== "sendMessage") return undefined;
    telegram.intercept = undefined;
    database.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
    locked.resolve();
  };
  const receipt = ann.send("human", "just once");
  await locked.promise;
  await new Promise((resolve) => setTimeout(resolve, 13_000)); // Longer than a write waits for the lock.
  database.exec("ROLLBACK");
  await onPhone(await receipt, "just once");
  assert.equal(telegram.sent.filter(({ text }) => text.includes("just once")).length, 1);
}, AT_A_TERMINAL);

scenario("the bot's advice is for a chat, or says that it is for a terminal", async (world) => {
  const { telegram, ann, onPhone } = await paired(world);
  const script = JSON.parse((await world.c2c(["send", "human", "--as", "ci", "green", "--json"])).stdout);
  const reply_to_message = await onPhone(script, "green");
  assert.match(await telegram.say("thanks", { reply_to_message }), /ci is a script.*@ALIAS TEXT writes to an agent$/);
  assert.match(await telegram.say("/delegate abc ann"), /reply to the ask with \/delegate ALIAS$/);
  await ann.ok(["dnd", "on"]);
  assert.match(await telegram.say("@ann hello"), /"c2c dnd off --agent ann" at a terminal/);
  await ann.ok(["dnd", "off"]);
  await telegram.say("/pause");
  assert.match(await telegram.say("@ann hello"), /\(\/resume ends that\)/);
}, AT_A_TERMINAL);

for (const isAfresh of [false, true]) {
  const name = `the phone follows a lost store that is ${isAfresh ? "started afresh and then " : ""}restored`;
  scenario(name, async (world) => {
    const { telegram, ann, onPhone } = await paired(world);
    const reply_to_message = await onPhone(await ann.json(["ask", "human", "Before?"]), "Before?");
    await ann.ok(["backup", `${world.dir}/b.db`]);
    for (const text of ["one", "two"]) await onPhone(await ann.send("human", `lost ${text}`), `lost ${text}`);
    const former = phoneProcesses(world);
    for (const suffix of ["", "-wal", "-shm", ...isAfresh ? ["-mark"] : []]) {
      Deno.removeSync(`${stateHome(world)}/c2c.db${suffix}`);
    }
    if (isAfresh) {
      await ann.ok(["register", "--alias", "ann"]);
      await until("a new process", async () => {
        await ann.ok(["whoami"]);
        return phoneProcesses(world).some(({ pid }) => former.every((old) => old.pid !== pid));
      });
      await onPhone(await ann.send("human", "Afresh"), "Afresh");
    }
    await ann.ok(["restore", `${world.dir}/b.db`]);

    await onPhone(await ann.send("human", "After"), "After");
    assert.match(await telegram.say("yes", { reply_to_message }), /^Sent to ann/);
    assert.deepEqual(await ann.poll(), ["yes"]);
    assert.equal(telegram.sent.filter(({ text }) => text.includes("Before?")).length, 1);
  }, AT_A_TERMINAL);
}

scenario("after an upgrade, the new c2c takes over with no command run", async (world) => {
  const { upgrade } = replaceableCopy(world), { telegram, ann } = await paired(world), former = phoneProcesses(world);
  upgrade();
  await untilRestarted(world, former);
  await telegram.say("@ann still here");
  assert.deepEqual(await ann.poll(), ["still here"]);
}, AT_A_TERMINAL);

scenario("the token's file may be a link with CRLF, and another store can end the pairing", async (world) => {
  const telegram = new Telegram(world), ann = await Peer.register(world, "ann");
  Deno.writeTextFileSync(`${world.dir}/real`, `\ufeff${TOKEN}\r\n`);
  Deno.symlinkSync(`${world.dir}/real`, `${world.dir}/link`);
  const setup = (file: string) => {
    const words = `--api-url ${telegram.url} --token-file ${file}`;
    return new Tmux(world).open(["sh", "-c", `c2c phone setup telegram ${words}; echo "[exit $?]"; exec sleep 600`]);
  };
  assert.match(await (await setup(world.dir)).waitFor("[exit "), /names no file[^]*\[exit 1\]/);
  const pane = await setup(`${world.dir}/link`);
  telegram.write(`/start ${await codeIn(pane)}`);
  assert.match(await pane.waitFor("[exit "), /\[exit 0\]/);
  await telegram.untilPolled();

  const elsewhere = { env: { C2C_STATE_HOME: `${world.dir}/other` } };
  assert.match((await world.c2c(["phone"], elsewhere)).stdout, /the store in .*\.c2c, and not of this one/);
  assert.equal((await world.c2c(["phone", "off"], elsewhere)).stdout, "The phone is off\n");
  await until("the process to end", () => phoneProcesses(world, { withKeeper: true }).length === 0);
  assert.doesNotMatch((await ann.send("human", "unsent")).wake.reason, /phone/);
  assert.deepEqual(filesHolding(world.home, SECRET), []);
}, AT_A_TERMINAL);
