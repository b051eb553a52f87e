// Takes about 30 s on 0.3 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { lines } from "../../src/util/lines.ts";
import { HermesRig } from "../rig/hermes.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { type Json, Peer } from "../support/peer.ts";
import { until, World } from "../support/world.ts";

const STAND_IN = fileURLToPath(new URL("./newer_gateway.py", import.meta.url));

/** An IRC server on loopback, for one client. */
function ircServer(world: World) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const heard: string[] = [];
  let connection: Deno.Conn | undefined;
  const say = (line: string) => connection!.write(new TextEncoder().encode(`${line}\r\n`));
  const served = (async () => {
    connection = await listener.accept();
    for await (const line of lines(connection.readable)) {
      heard.push(line);
      if (line.startsWith("USER")) await say(":test 001 bot :Welcome");
    }
  })().catch(() => {}); // The world's end cuts it off.
  world.defer(() => {
    listener.close();
    return served;
  });
  const hear = (text: string) => until(`IRC to hear ${text}`, () => heard.some((line) => line.includes(text)));
  // Hermes lets go of a chat 0.3 s after its answer, with no sign of that, and strands a line that comes just then.
  const sayNext = (line: string) => sleep(2000).then(() => say(line));
  return { port: listener.addr.port, say, sayNext, hear };
}

/** Waits for a chat that is between turns. */
function chatOf(ann: Peer, reason: RegExp): Promise<Json> {
  return until(`a chat of which list says ${reason}`, async () => {
    const idle = (await ann.json(["list"])).filter((row: Json) => row.alias !== "ann" && row.activity === "idle");
    return idle.find((row: Json) => reason.test(row.wake.reason));
  });
}

Deno.test(
  "A real gateway that cannot wake keeps the mail for the chat's next turn",
  needs("hermes", "tmux"),
  async () => {
    await using world = new World();
    const ann = await Peer.register(world, "ann");
    const rig = new HermesRig(world), irc = ircServer(world);
    await ann.ok(["install", "hermes", "--gateway"]);
    const env = {
      IRC_SERVER: "127.0.0.1",
      IRC_PORT: String(irc.port),
      IRC_USE_TLS: "false",
      IRC_NICKNAME: "bot",
      IRC_CHANNEL: "#test",
      IRC_ALLOWED_USERS: "pat",
    };
    const { model } = await rig.launch({ args: ["gateway", "run"], env, script: () => "an answer" });
    await irc.hear("JOIN");
    await irc.say(":pat!pat@test PRIVMSG bot :hello");
    await irc.hear("an answer");
    const { alias, session_id } = await chatOf(ann, /will not wake/);

    const receipt = await ann.send(alias, "for the chat");
    assert.equal(receipt.wake.expected, false);
    assert.match((await ann.c2c(["doctor"])).stdout, /DEAF[^]*only in its classic interface/);
    await irc.sayNext(":pat!pat@test PRIVMSG bot :/c2c-whoami");
    await irc.hear(session_id);
    model.script = () => "the news";
    await irc.sayNext(":pat!pat@test PRIVMSG bot :any news?");
    assert.match((await model.waitFor("for the chat")).fresh, /any news/);
    await until(
      "it to be seen",
      async () => (await ann.json(["trace", receipt.message_id])).copies[0].state === "seen",
    );

    const untilActivity = (activity: string) =>
      until(activity, async () => (await ann.json(["list"])).some((row: Json) => row.activity === activity));
    await untilActivity("idle");
    await irc.hear("the news");
    const finish = Promise.withResolvers<string>();
    model.script = ({ toolResults }) => toolResults.length > 0 ? finish.promise : { shell: `rm -rf ${world.dir}/none` };
    await irc.sayNext(":pat!pat@test PRIVMSG bot :tidy up");
    await irc.hear("/approve");
    await untilActivity("waiting_for_approval");
    await irc.say(":pat!pat@test PRIVMSG bot :/deny");
    await untilActivity("busy");
    finish.resolve("left as it is");
  },
);

Deno.test("A stand-in for a newer gateway wakes a chat, but only with --gateway", needs("python3"), async () => {
  for (const flags of [[], ["--gateway"]]) {
    await using world = new World();
    const ann = await Peer.register(world, "ann");
    await ann.ok(["install", "hermes", ...flags]);
    const gateway = world.spawn([toolPath("python3"), STAND_IN]);
    await until("its first turn to end", () => existsSync(`${world.home}/greeted`));
    const { alias } = await chatOf(ann, flags.length > 0 ? /woken by/ : /c2c install hermes --gateway/);
    const { wake, message_id } = await ann.send(alias, "for the chat");
    assert.equal(wake.expected, flags.length > 0);
    const state = async () => (await ann.json(["trace", message_id])).copies[0].state;
    await until("the mail's state", async () => await state() === (wake.expected ? "seen" : "stored"));
    await gateway.stdin.close();
    const woken = new TextDecoder().decode((await gateway.output()).stdout);
    assert.match(woken, wake.expected ? /^chat-1: c2c: you have mail[^]*for the chat/ : /^$/);
  }
});
