// Takes about 20 s on 0.8 cores.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { bodiesIn } from "../support/envelopes.ts";
import { Peer, peers } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

const CHROMIUM = needs("chromium", "git", "ps");
const MARKUP = `<img src=x onerror="alert(1)"><script>alert(2)</script><b>bold</b> &amp; [x](javascript:alert(3))`;

scenario(
  "agents and mail appear without a reload, markup stays text, and looking marks nothing read",
  async (world) => {
    const dashboard = await Dashboard.start(world);
    await using browser = await Browser.launch(world.home);
    const page = await browser.open(dashboard.url);
    await page.getByText("No agent is running").waitFor();
    let loads = 0;
    page.on("load", () => loads++);

    const [ann, bob] = await peers(world, "ann", "bob");
    await ann.ok(["task", MARKUP]);
    await ann.send("bob", "The login test is flaky");
    await page.locator(".message", { hasText: "The login test is flaky" }).waitFor();
    const toPerson = await ann.send("human", MARKUP);
    await ann.ok(["ask", "bob", MARKUP]);

    for (const place of [".agent .task", ".card .body", ".item > p", ".message:last-child .body"]) {
      await until(`the text in ${place}`, async () => await page.locator(place).textContent() === MARKUP);
    }
    await page.getByTitle("Show its trace").first().click();
    await page.locator(".trace", { hasText: "bob has no receiver to wake it" }).waitFor();
    await page.getByLabel("Search mail").fill("alert bold");
    await page.locator(".message mark").first().waitFor();
    assert.deepEqual(await page.locator(".message .body").allTextContents(), [MARKUP, MARKUP]);
    assert.equal(await page.locator(".app :is(script, img[src=x], a, .body b)").count(), 0);
    assert.equal(await page.title(), "(1) c2c");
    assert.equal((await bob.peek()).length, 2);
    assert.equal((await ann.json(["trace", toPerson.message_id])).copies[0].state, "stored");

    await page.getByRole("button", { name: "Mark read" }).click();
    await page.getByText("Nothing waits for you").waitFor();
    assert.equal((await ann.json(["trace", toPerson.message_id])).copies[0].state, "seen");
    await bob.kill();
    await page.locator("details .agent", { hasText: "bob" }).waitFor({ state: "attached" });
    assert.deepEqual([loads, browser.complaints], [0, []]);

    dashboard.child.kill();
    await page.getByRole("alert").getByText("The dashboard has stopped").waitFor();
  },
  CHROMIUM,
);

scenario("an ask is answered from the page, and the real Claude Code that asked wakes", async (world) => {
  const cwd = await world.repo();
  const rig = new ClaudeRig(world);
  await (await Peer.register(world, "tester", { cwd })).ok(["install", "claude"]);
  const claude = await rig.start({
    cwd,
    script({ fresh }) {
      if (fresh.includes("Find out")) return { shell: 'c2c ask human "Which database shall I use?"' };
      return bodiesIn(fresh).length > 0 ? `I was told: ${bodiesIn(fresh)}` : "I have asked";
    },
  });
  await using browser = await Browser.launch(world.home);
  const page = await browser.open((await Dashboard.start(world)).url);
  await claude.submit("Find out");
  await claude.waitFor("I have asked");
  await page.locator(".agent", { hasText: "Claude Code" }).getByText("Idle").waitFor();

  const card = page.locator(".card", { hasText: "Which database shall I use?" });
  await card.getByRole("textbox").fill("SQLite, please");
  await card.getByRole("button", { name: "Answer" }).click();

  await claude.waitFor("I was told: SQLite, please");
  assert.equal(claude.model.requestsWith("SQLite, please").length, 1);
  await card.waitFor({ state: "detached" });
  await page.locator(".message", { hasText: "Which database" }).getByText("Answered").waitFor();
  assert.deepEqual(browser.complaints, []);
}, needs("chromium", "claude", "tmux", "git", "ps"));

scenario("the person sends, asks, schedules, pings, quiets and pauses, largely by keyboard", async (world) => {
  const harness = await Harness.start(world, "ann");
  const bob = await Peer.register(world, "bob", { cwd: await world.repo() });
  const dashboard = await Dashboard.start(world);
  await using browser = await Browser.launch(world.home);
  const page = await browser.open(dashboard.url);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const told = (text: string | RegExp) => page.getByRole("status").getByText(text).waitFor();
  const write = async (text: string) => {
    await until("an empty composer", async () => await page.getByLabel("Text").inputValue() === "");
    await page.getByLabel("Text").fill(text);
    await page.getByLabel("Text").press("Enter");
  };

  await page.keyboard.press("j");
  await page.locator(".profile", { hasText: "bob" }).waitFor();
  await page.keyboard.press("c");
  await page.locator("#compose:focus").waitFor();
  await write("Hello");
  await told("Sent to bob, but no wake");
  await page.getByLabel("Kind").getByText("Ask").click();
  await write("Is it done?");
  await page.locator(".item", { hasText: "Is it done?" }).waitFor();
  assertShape(await bob.json(["peek-inbox"]), [{ from_alias: "human", content: "Hello" }, { ask_id: String }]);

  await press("Later");
  await page.getByLabel("When").fill("soon");
  await write("Report");
  await told('Cannot read "soon" as a time');
  await page.getByLabel("When").fill("0 9 * * 1-5");
  await press("Schedule");
  await told("Scheduled for bob");
  assertShape(await bob.json(["schedule", "list"]), [{ text: "Report", kind: "ask", cron: "0 9 * * 1-5" }]);
  await press("Remove this schedule");
  await told("Removed the schedule");
  assert.deepEqual(await bob.json(["schedule", "list"]), []);

  await press("Do not disturb");
  await told("Do-not-disturb is on for bob");
  assert.equal((await bob.json(["dnd"])).dnd, true);
  await press("Pause all");
  await page.locator(".agent", { hasText: "ann" }).getByText("Paused").waitFor();
  assert.equal((await bob.json(["pause"])).paused, true);
  await press("Resume all");

  await page.locator(".agent", { hasText: "ann" }).getByText("Idle").click();
  await page.locator(".profile", { hasText: "ann is woken" }).getByText("Ping").click();
  await harness.ask("settle", { ids: (await harness.wake()).ids });
  await told(/ann woke: stored after \d+ ms/);

  await page.keyboard.press("n");
  await page.getByRole("button", { name: "bob: 2 messages" }).waitFor();
  await page.locator(".budget", { hasText: "ann" }).getByText("1 / 50").waitFor();
}, CHROMIUM);

scenario("every view fits a phone, and earlier mail stays as new mail comes", async (world) => {
  const long = "a-rather-long-alias-for-the-agent-that-reviews";
  const [bob] = await peers(world, long);
  const ann = await Harness.start(world, "ann");
  const send = (content: string) => ann.ask("call", { name: "send", arguments: { to_alias: long, content } });
  for (let number = 1; number <= 55; number++) await send(`Message ${number} ${"x".repeat(90)}`);
  await bob.ok(["ask", "human", "y".repeat(300)]);
  await using browser = await Browser.launch(world.home, { viewport: { width: 360, height: 700 } });
  const page = await browser.open((await Dashboard.start(world)).url);

  const views = { Agents: ".agent", Inbox: ".card", Network: ".node", Conflicts: ".conflicts", Timeline: ".message" };
  for (const [tab, content] of Object.entries(views)) {
    await page.getByLabel("Views").getByText(tab).click();
    await page.locator(content).first().waitFor();
    const overhanging = `[...document.querySelectorAll("button, textarea, input, select, .body")]
      .filter((element) => element.getBoundingClientRect().right > innerWidth).map((element) => element.outerHTML)`;
    assert.deepEqual(await page.evaluate(overhanging), [], tab);
  }
  await page.getByRole("button", { name: "Show earlier" }).click();
  await page.getByText("Message 1 x").waitFor();
  await send("One more");
  await page.getByText("One more").waitFor();
  assert.equal(await page.locator(".message").count(), 57);
}, CHROMIUM);

scenario("a browser without the token, or on another site, gets nothing and does nothing", async (world) => {
  const [ann] = await peers(world, "ann");
  const { url } = await Dashboard.start(world);
  const site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("Another site"));
  world.defer(() => site.shutdown());
  await using browser = await Browser.launch(world.home);
  const { page } = browser;

  assert.equal((await page.goto(new URL("/", url).href))!.status(), 401);
  await page.goto(`http://127.0.0.1:${site.addr.port}/`);
  const attempt = (name: string, mode: string) =>
    page.evaluate(
      ([url, mode]) =>
        fetch(url, { method: "POST", mode, body: '{"to":"ann","content":"forged","kind":"message"}' })
          .then((response) => response.text(), () => "refused"),
      [`${url}api/${name}`, mode],
    );

  assert.equal(await attempt("overview", "cors"), "refused");
  await attempt("write", "no-cors");
  assert.deepEqual(await ann.peek(), []);
  await page.goto(url);
  await attempt("write", "no-cors");
  assert.deepEqual(await ann.peek(), ["forged"], "the page itself may make that very request");
}, CHROMIUM);
