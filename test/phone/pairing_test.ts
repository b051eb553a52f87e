// Takes about 5 s on 0.5 cores.
// Runs in the compiled form too.
import assert from "node:assert/strict";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { filesHolding } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { AT_A_TERMINAL, beginSetup, codeIn, phoneProcesses } from "./stage.ts";
import { OWNER, SECRET, STRANGER, Telegram, TOKEN } from "./telegram.ts";

scenario("setup warns, pairs only the first to send its code, and off deletes the token", async (world) => {
  const telegram = new Telegram(world), ann = await Peer.register(world, "ann");
  await ann.send("human", "from before");
  assert.deepEqual(await ann.json(["phone"]), { paired: false });
  const pane = await beginSetup(world, telegram.url), code = await codeIn(pane);
  telegram.write("/start 00000000000000000000000000000000", { from: STRANGER });
  telegram.write(`/start ${code}`, { from: STRANGER, chat: { id: -5, type: "group" } });
  telegram.write(`/start ${code}`);
  telegram.write(`/start ${code}`, { from: STRANGER });

  assert.match(await pane.waitFor("[exit "), /Telegram, which\s*can\s*read\s*it[^]*goes to @owner[^]*\[exit 0\]/);
  await ann.send("human", "from after");
  await telegram.shows("from after");
  assert.match(await telegram.say("/who"), /^ann /);
  assert.deepEqual(telegram.sent.map(({ chat_id }) => chat_id), [OWNER.id, OWNER.id, OWNER.id]);
  assertShape(await ann.json(["phone"]), { paired: true, bot: "mail_bot", user: "@owner", problems: [] });
  const [record, ...others] = filesHolding(world.home, SECRET);
  assert.deepEqual([record, others], [`${world.home}/.c2c-protected/phone/pairing.json`, []]);
  assert.equal(Deno.statSync(record).mode! & 0o777, 0o600);

  assertShape(await ann.json(["phone", "off"]), { was_paired: true });
  await until("the process to end", () => phoneProcesses(world, { withKeeper: true }).length === 0);
  assert.doesNotMatch((await ann.send("human", "unsent")).wake.reason, /phone/);
  assert.deepEqual([filesHolding(world.home, SECRET), phoneProcesses(world)], [[], []]);
}, AT_A_TERMINAL);

scenario(
  "setup is refused to an agent, and names a bad token, a webhook or an outage without the token",
  async (world) => {
    const telegram = new Telegram(world), ann = await Peer.register(world, "ann");
    Deno.writeTextFileSync(`${world.home}/token`, `\ufeff${TOKEN}\r\n`);
    const setup = ["phone", "setup", "telegram", "--token-file", "token", "--api-url"];
    assertRefused(await ann.c2c([...setup, telegram.url]), /run this yourself/);
    assertRefused(await world.c2c([...setup, telegram.url]), /run this yourself/);
    assertRefused(await world.c2c([...setup, "http://example.com"]), /https/, 124);
    assertRefused(await world.c2c(["phone", "setup", "slack"]), /setup telegram/, 124);
    assert.deepEqual(telegram.calls, []);

    const refused = async (reason: RegExp, token = TOKEN) => {
      const pane = await beginSetup(world, telegram.url, token),
        screen = (await pane.waitFor("[exit ")).replaceAll("\n", "");
      await pane.stop();
      assert.match(screen, reason);
      assert.match(screen, /\[exit 1\]/);
      assert.ok(!screen.includes(SECRET), screen);
    };
    await refused(/not a bot's token/, `${SECRET}/../x`);
    await refused(/does not accept the bot's token/, `1:${SECRET}`);
    telegram.hasWebhook = true;
    await refused(/has a webhook/);
    telegram.intercept = () => Telegram.refusal(502, `Bad Gateway for /bot${encodeURIComponent(TOKEN)}/getMe`);
    await refused(/Cannot reach Telegram.*\*\*\*/);
    telegram.intercept = () => Response.redirect(`${telegram.url}/bot${TOKEN}/elsewhere`);
    await refused(/Cannot reach Telegram/);
    assert.deepEqual(await ann.json(["phone"]), { paired: false });
  },
  AT_A_TERMINAL,
);
