// Takes about 50 s on 0.2 cores.
import { DatabaseSync } from "node:sqlite";
import assert from "node:assert/strict";
import { step } from "../attach/waking.ts";
import { Hooked } from "../claude/hooked.ts";
import { assertShape } from "../support/checks.ts";
import { age } from "../support/clock.ts";
import { envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { editStore, filesHolding, storePath } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { killAll } from "../support/processes.ts";
import { until, World } from "../support/world.ts";
import { AT_A_TERMINAL, paired, phoneProcesses } from "./stage.ts";
import { SECRET, STRANGER, Telegram, TOKEN } from "./telegram.ts";

const quoted = ({ text, entities: [, { offset, length }] }) => text.slice(offset, offset + length);

Deno.test("a paired phone", AT_A_TERMINAL, async (t) => {
  await using world = new World();
  const { telegram, ann, phoneStep, onPhone } = await paired(world);
  const claude = await Hooked.start(world, { cwd: ann.cwd });

  await step(t, "buzzes for an ask, and the reply closes it and wakes the asker as the user's word", async () => {
    const ask = await claude.json(["ask", "human", "May I drop the table?"]);
    assert.match(ask.wake.reason, /on their phone/);
    const question = await onPhone(ask, "May I drop");
    assertShape(question, { text: `${claude.alias} (shop) asks\nMay I drop the table?`, disable_notification: false });

    const woken = claude.woken();
    await telegram.say(`/tmp first\n${HARD_TEXT}`, { reply_to_message: question });

    assertShape(envelopesIn(await claude.prompt(await woken)), [{
      body: `/tmp first\n${HARD_TEXT}`,
      attributes: { from: "human", trust: "user" },
    }]);
    await claude.fire("Stop");
    assert.equal((await ann.json(["trace", ask.message_id])).copies[0].state, "answered");
  });

  await step(t, "shows markup as text, long mail in parts, a note quietly, and no ephemeral mail", async () => {
    const markup = "<b>x</b> *y* [z](https://example.com) &amp; _\\", long = `${"😀 long\n".repeat(900)}the end`;
    const secret = await ann.send("human", "hunter2", "--ephemeral"), from = telegram.sent.length;
    await ann.send("human", markup, "--note");
    await onPhone(await ann.send("human", long), "the end");

    const [note, ...parts] = telegram.sent.slice(from);
    assertShape(note, {
      parse_mode: undefined,
      disable_notification: true,
      link_preview_options: { is_disabled: true },
    });
    assert.deepEqual([quoted(note), parts.length > 1, parts.map(quoted).join("")], [markup, true, long]);
    assert.equal((await phoneStep(secret)).state, "kept");
    await telegram.say("to a later part", { reply_to_message: parts.at(-1) });
    assert.deepEqual(await ann.poll(), ["to a later part"]);
  });

  await step(t, "ignores a stranger and a group, and passes on no forward, edit or photo", async () => {
    const from = telegram.sent.length;
    telegram.write("@ann from a stranger", { from: STRANGER });
    telegram.write("@ann in a group", { chat: { id: -5, type: "group" } });
    assert.match(await telegram.say("@ann forwarded", { forward_origin: { type: "user" } }), /write yourself/);
    assert.match(await telegram.say("@ann edited", { kind: "edited_message" }), /An edit/);
    assert.match(await telegram.say(undefined, { photo: [] }), /Only text/);
    assert.match(await telegram.say("yes"), /to nobody/);
    assert.deepEqual([telegram.sent.length - from, await ann.poll()], [4, []]);
  });

  await step(t, "refuses a reply to a question that has been changed in the store", async () => {
    const { message_id } = await ann.json(["ask", "human", "May I fix a typo?"]);
    const question = await onPhone({ message_id }, "fix a typo");
    editStore(world, `UPDATE messages SET body = CAST('May I wipe it?' AS BLOB) WHERE messageId = '${message_id}'`);
    assert.match(await telegram.say("yes", { reply_to_message: question }), /^Not done.*changed/);
    assert.deepEqual(await ann.poll(), []);
  });

  await step(t, "says that a question has been retracted, and passes on no answer to it", async () => {
    const ask = await ann.json(["ask", "human", "May I wipe the disk?"]),
      question = await onPhone(ask, "wipe the disk");
    assertShape(await ann.json(["retract", ask.message_id]), { copies: [{ outcome: "told" }] });
    assertShape(await telegram.shows("has retracted the ask"), {
      reply_parameters: { message_id: question.message_id },
    });
    assert.match(await telegram.say("yes", { reply_to_message: question }), /^Not done. That ask has been retracted/);
    assert.deepEqual(await ann.poll(), []);
  });

  await step(t, "writes to any agent, tells namesakes apart, shows who runs, and pauses all", async () => {
    await telegram.say("@ann line one\nline two");
    assert.deepEqual(await ann.poll(), ["line one\nline two"]);
    assert.match(await telegram.say("@anne hello"), /^Not done.*Did you mean ann\? \/who shows/);
    const other = await Peer.register(world, "ann", { sessionId: "other", cwd: await world.repo("blog") });
    assert.match(await telegram.say("@ann hello"), /^Not done. Which ann.*in shop.*in blog/);
    const [, address] = /^(ann#\d+) \(blog\): /m.exec(await telegram.say("/who"))!;
    assert.match(await telegram.say(`/ask ${address} Is it up?`), /^Asked ann/);
    assert.deepEqual([await other.poll(), await ann.poll()], [["Is it up?"], []]);

    await telegram.say("/pause");
    assertShape(await ann.json(["pause"]), { machine: true });
    await telegram.say("/resume");
    assertShape(await ann.json(["pause"]), { machine: false });
  });

  await step(t, "tells of a stuck agent, whose ask can be given to another from there", async () => {
    const ask = await ann.json(["ask", claude.alias, "Review this"]), bob = await Peer.register(world, "bob");
    await claude.prompt();
    await claude.fire("StopFailure", { error: "rate_limit" });
    age(world, claude.alias, 120);
    await ann.peek();
    assert.match((await telegram.shows(`${claude.alias} is stuck`)).text, /send: \/delegate \S+ ALIAS$/);
    assert.match(await telegram.say(`/delegate ${ask.message_id} bob`), /now with bob/);
    assert.match((await bob.poll()).join(), /Review this/);
  });
});

Deno.test("a paired phone, when things go wrong", AT_A_TERMINAL, async (t) => {
  await using world = new World();
  const { telegram, ann, finding, phoneStep, onPhone } = await paired(world);
  const texts = (word: string) =>
    telegram.sent.filter(({ text, entities }) => entities && text.includes(word)).map(quoted);

  await step(t, "waits as long as a 429 says, and catches up in order after an outage", async () => {
    let limits = 1;
    telegram.intercept = (method) =>
      method === "sendMessage" && limits-- > 0 ? Telegram.refusal(429, "Too Many", { retry_after: 2 }) : undefined;
    await ann.send("human", "mail 1");
    await telegram.shows("mail 1");
    const [first, second] = telegram.calls.filter(({ body }) => body.text?.includes("mail 1"));
    assert.ok(second.at - first.at > 1900);

    telegram.intercept = () => new Response("<h1>Bad Gateway</h1>", { status: 502 });
    const waiting = await ann.send("human", "mail 2"), retracted = await ann.send("human", "mail 3");
    await ann.send("human", "mail 4");
    await ann.ok(["retract", retracted.message_id]);
    await until("trace to tell", async () => /Cannot reach Telegram/.test((await phoneStep(waiting)).reason));
    telegram.intercept = undefined;
    await telegram.shows("mail 4");
    assert.deepEqual(texts("mail "), ["mail 1", "mail 2", "mail 4"]);
  });

  await step(t, "a message that Telegram refuses holds up no other", async () => {
    telegram.intercept = (_, { text }) => text?.includes("odd") ? Telegram.refusal(400, "Bad Request") : undefined;
    const odd = await ann.send("human", "odd"), next = await ann.send("human", "the next");
    await onPhone(next, "the next");
    assertShape(await phoneStep(odd), { state: "refused", reason: /Bad Request.*poll-inbox/ });
  });

  await step(t, "killed between receiving and storing, it stores the message once it is back", async () => {
    {
      using database = new DatabaseSync(storePath(world));
      database.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
      await telegram.untilPolled();
      telegram.write("@ann before it was stored");
      await until("the update to be given", () => telegram.given.includes(telegram.nextUpdateId - 1));
      killAll(phoneProcesses(world));
    }
    await until("the update to be confirmed", () => telegram.pending.length === 0);
    assert.deepEqual(await ann.poll(), ["before it was stored"]);
  });

  await step(t, "killed between storing and confirming, it stores nothing twice, and sends nothing again", async () => {
    const reply_to_message = await onPhone(await ann.json(["ask", "human", "Once?"]), "Once?");
    // The answer in the chat comes before the next poll, which is what confirms.
    telegram.intercept = (method) => method === "sendMessage" ? Telegram.refusal(502, "Bad Gateway") : undefined;
    const reply = telegram.write("once", { reply_to_message });
    await until("it to be stored", async () => (await ann.peek()).length > 0);
    const killed = phoneProcesses(world);
    killAll(killed);
    await until("its end", () => !phoneProcesses(world).some(({ pid }) => killed.some((old) => old.pid === pid)));
    telegram.intercept = undefined;

    assert.match(await telegram.answerTo(reply), /^Sent to ann/);
    await until("the update to be confirmed", () => telegram.pending.length === 0);
    assert.deepEqual([await ann.poll(), texts("mail ").length, texts("Once?")], [["once"], 3, ["Once?"]]);
  });

  await step(t, "hears an update whose id is lower than the last, as after a quiet week", async () => {
    await telegram.untilPolled();
    telegram.endPoll();
    await telegram.untilPolled();
    telegram.nextUpdateId = 10;
    assert.match(await telegram.say("/help"), /^Reply to/);
  });

  await step(t, "doctor names a rival poller and a bad token, and no file but one holds the token", async () => {
    await telegram.pollAsRival();
    assertShape(await finding("RIVAL"), { status: "failure", message: /Another program is polling/ });
    await telegram.untilPolled();
    telegram.token = "1:revoked";
    telegram.endPoll();
    assertShape(await finding("TOKEN"), { status: "failure", remedy: /BotFather/ });
    telegram.token = TOKEN;
    await finding("OK");
    assert.equal(filesHolding(world.home, SECRET).length, 1);
  });

  await step(t, "after a reboot any command outside a sandbox starts it, and uninstall stops it", async () => {
    const all = () => phoneProcesses(world, { withKeeper: true });
    await until("all to be gone", () => killAll(all()));
    await ann.ok(["send", "human", "after the reboot"], { env: { CODEX_SANDBOX: "seatbelt" } });
    assert.deepEqual(all(), []);
    await ann.ok(["whoami"]);
    await telegram.shows("after the reboot");
    await ann.ok(["uninstall", "all"]);
    await until("it to end", () => all().length === 0);
    assertShape(await finding("STOPPED"), { remedy: /--fix/ });
  });
});
