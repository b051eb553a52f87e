// Takes about 16 s on 0.8 cores.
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

    for (const place of [".agent .task", ".card .body", ".item .text", ".message:last-child .body"]) {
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
    await page.locator(".agent", { hasText: "bob" }).getByText("Just ended").waitFor();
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

  await page.keyboard.press("j");
  await page.locator(".profile", { hasText: "bob" }).waitFor();
  await page.keyboard.press("c");
  await page.locator("#compose:focus").waitFor();
  await browser.write("Hello");
  await browser.told("Sent to bob, but no wake");
  await page.getByLabel("Kind").getByText("Ask").click();
  await browser.write("Is it done?");
  await page.locator(".item", { hasText: "Is it done?" }).waitFor();
  assertShape(await bob.json(["peek-inbox"]), [{ from_alias: "human", content: "Hello" }, { ask_id: String }]);

  await browser.press("Later");
  await page.getByLabel("When").fill("soon");
  await page.getByLabel("Kind").getByText("Ask").click();
  await page.getByLabel("Text").fill("Report");
  await browser.press("Schedule");
  await browser.told('Cannot read "soon" as a time');
  await page.getByLabel("When").fill("0 9 * * 1-5");
  await browser.press("Schedule");
  await browser.told("Scheduled for bob");
  assertShape(await bob.json(["schedule", "list"]), [{ text: "Report", kind: "ask", cron: "0 9 * * 1-5" }]);
  await browser.press("Remove this schedule");
  await browser.told("Removed the schedule");
  assert.deepEqual(await bob.json(["schedule", "list"]), []);

  await browser.press("Do not disturb");
  await browser.told("Do-not-disturb is on for bob");
  assert.equal((await bob.json(["dnd"])).dnd, true);
  await browser.press("Pause all");
  await page.locator(".agent", { hasText: "ann" }).getByText("Paused").waitFor();
  assert.equal((await bob.json(["pause"])).paused, true);
  await browser.press("Resume all");

  await page.locator(".agent", { hasText: "ann" }).getByText("Idle").click();
  await page.locator(".profile", { hasText: "ann is woken" }).getByText("Ping").click();
  await harness.ask("settle", { ids: (await harness.wake()).ids });
  await browser.told(/ann woke: stored after \d+ ms/);
  await page.locator("button:focus", { hasText: /^Ping$/ }).waitFor();

  await page.keyboard.press("n");
  await page.getByRole("button", { name: "bob: 2 messages" }).waitFor();
  await page.locator(".budget", { hasText: "ann" }).getByText("1 / 50").waitFor();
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
