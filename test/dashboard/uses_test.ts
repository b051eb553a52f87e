// Takes about 30 s on 0.8 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertShape } from "../support/checks.ts";
import { contents, Peer } from "../support/peer.ts";
import { until, World } from "../support/world.ts";
import { Agent } from "../todos/stage.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

const MARKUP = `<img src=x onerror="alert(1)">`;
const SYSTEM = "c2c-system";
const LONG = "a-rather-long-alias-for-the-agent-that-reviews";
const PHONES = [{ width: 360, height: 700 }, { width: 667, height: 320 }];

/** What is wrong with the layout: things that overhang the screen, controls too small to hit, names too small to read. */
const FLAWS =
  `[...document.querySelectorAll("button, textarea, input, select, summary, .body, .label")].filter((element) => {
  const { right, width, height } = element.getBoundingClientRect();
  const least = element.matches(".body") ? 0 : element.matches(".label") ? 11 : 30;
  return element.checkVisibility() && (Math.min(width, height) < least || right > innerWidth && !element.matches(".tally"));
}).map((element) => element.outerHTML)`;

// The steps share one browser and one world, since starting those costs more than the steps do.
Deno.test({ name: "the person's uses of the page", ...needs("chromium", "git", "ps") }, async ({ step }) => {
  await using world = new World();
  const [app, otherApp] = [await world.repo("work/app"), await world.repo("old/app")];
  const ann = await Agent.start(world, "ann", { cwd: app }), bob = await Agent.start(world, "bob", { cwd: app });
  const namesake = await Agent.start(world, "ann", { cwd: otherApp });
  const dashboard = await Dashboard.start(world);
  await using browser = await Browser.launch(world.home, { reducedMotion: "reduce" });
  const page = await browser.open(dashboard.url);
  const message = (hasText: string) => page.locator(".message", { hasText, hasNotText: SYSTEM });
  const card = (hasText: string) => page.locator(".card", { hasText, hasNotText: SYSTEM });
  const choose = (kind: string) => browser.press(kind, page.getByLabel("Kind"));
  const home = () => page.evaluate("location.hash = 'view=timeline'");
  const taken = async (agent: Agent) =>
    contents((await agent.json(["poll-inbox"])).filter(({ from_alias }) => from_alias !== SYSTEM));
  const schedules = async () => (await dashboard.ask("overview", { schedules: 100 })).schedules;

  const send = (content: string) => ann.call("send", { to_alias: "bob", content });
  const decision = await send(`${"A line of preamble\n".repeat(200)}We will use CöckroachDB`);
  const oldAsk = await ann.call("ask", { peer_name: "bob", query: "Is the schema ready?" });
  for (let number = 1; number <= 60; number++) await send(`Filler ${number}.`);
  await bob.call("reply", { id: decision.message_id, content: "No, we stay with SQLite" });

  await step("a hit shows its match, and leads to its thread and its place, through Back and reload", async () => {
    await page.getByLabel("Search mail").fill("cockroach");
    await page.locator(".in-search mark", { hasText: "CöckroachDB" }).waitFor();
    await browser.press("Thread");
    await page.getByRole("log", { name: "Thread" }).getByText("No, we stay with SQLite").waitFor();
    await page.getByLabel("Text").fill("Half a thought");
    await page.reload();
    await page.getByText("2 messages").waitFor();
    assert.equal(await page.getByLabel("Text").inputValue(), "Half a thought");

    await page.goBack();
    await page.locator(".in-search mark").waitFor();
    assert.equal(await page.getByLabel("Search mail").inputValue(), "cockroach");
    await browser.press("In timeline");
    await page.locator(".in-timeline.marked", { hasText: "preamble" }).waitFor();
    await browser.press("Show later");
    await message("Filler 40.").waitFor();
    await browser.press("Jump to the latest");
    await message("we stay with SQLite").waitFor();

    await page.locator(".agent", { hasText: "bob" }).click();
    await page.getByLabel("Text").fill("For bob");
    await page.goBack();
    await page.locator(".profile").waitFor({ state: "detached" });
    await page.goForward();
    await page.reload();
    await page.locator(".profile", { hasText: "bob" }).waitFor();
    assert.equal(await page.getByLabel("Text").inputValue(), "For bob");
    await home();
  });

  await step("earlier mail stays as new mail comes, and its state keeps up", async () => {
    await browser.press("Show earlier");
    await message("Is the schema ready?").getByText("Open ask").waitFor();
    await bob.call("reply", { id: oldAsk.message_id, content: "It is" });
    await message("Is the schema ready?").getByText("Answered").waitFor();
    await until("bob's mail to be read", async () => (await taken(bob)).length === 0);
    await message("Filler 1.").getByText("Seen").waitFor();
    await taken(ann);
  });

  await step("code and diffs are set apart, and stay text", async () => {
    await send(`Try \`${MARKUP}\`:\n\`\`\`html\n${MARKUP}\n\`\`\`\n@@ -1 +1 @@\n-old\n+${MARKUP}`);
    await message("Try").locator(".added").waitFor();
    const texts = await message("Try").locator("code, pre:not(.diff), .added").allTextContents();
    assert.deepEqual(texts, [MARKUP, MARKUP, `+${MARKUP}\n`]);
    assert.equal(await page.locator("img[src=x]").count(), 0);
    await taken(bob);
  });

  await step("namesakes and their repositories are told apart", async () => {
    await namesake.call("send", { to_alias: "human", content: "From the other ann" });
    await card("From the other ann").getByText("ann (old/app)").waitFor();
    assert.deepEqual(await page.locator(".place h2").allTextContents(), ["old/app", "work/app"]);
    await browser.press("Reply", card("From the other ann"));
    await browser.write("To the other ann");
    assert.deepEqual(await taken(namesake), ["To the other ann"]);
    await home();
  });

  await step("each kind goes to all agents, now or later, as it was chosen", async () => {
    await browser.press("Later");
    await page.getByLabel("When").fill("@hourly");
    await page.getByLabel("To", { exact: true }).selectOption({ label: "all 2 agents in work/app" });
    await choose("Ask");
    await browser.write("Status?");
    assertShape(await schedules(), [{ kind: "ask", cron: "@hourly" }, { kind: "ask", cron: "@hourly" }]);
    const rows = page.locator(".item", { hasText: "Status?" });
    await rows.nth(1).getByText("Ask", { exact: true }).waitFor();
    await rows.first().getByLabel("Remove this schedule").dblclick({ delay: 200 });
    await browser.press("Undo");
    await browser.told("Put the schedule back");
    assert.equal((await schedules()).length, 2);
    for (const { schedule_id } of await schedules()) await dashboard.ask("unschedule", { schedule_id });

    await choose("Ask");
    await browser.write("Who has the lock?");
    await browser.told("Asked 2 agents");
    await page.getByLabel("To", { exact: true }).selectOption({ label: "bob" });
    await choose("Note");
    await browser.press("Later");
    await page.getByLabel("When").fill("1s");
    await browser.write("A late note");
    await message("A late note").getByText("Note", { exact: true }).waitFor();
    assert.deepEqual(await taken(bob), ["Who has the lock?", "A late note"]);
  });

  await step("a reply after a note is no note, and one to a post goes to the room", async () => {
    for (const agent of [ann, bob]) await agent.call("join_room", { room_id: "ops" });
    await ann.call("send", { to_alias: "#ops", content: "Deploying" });
    await choose("Note");
    await browser.write("By the way");
    await browser.press("Reply", message("Deploying"));
    await browser.write("Go ahead");
    await browser.told("Posted in #ops");
    const { entries } = await dashboard.ask("timeline", { only: "rooms" });
    assertShape(entries.at(-1), { content: "Go ahead", to: [{ alias: "ann" }, { alias: "bob" }], note: undefined });
  });

  await step("what is sent again after a lost response is done once", async () => {
    for (const [action, text] of [["write", "Only once"], ["schedule", "Only one schedule"]]) {
      if (action === "schedule") await browser.press("Later").then(() => page.getByLabel("When").fill("1h"));
      await page.route(`**/api/${action}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await page.getByLabel("Text").fill(text);
      await page.getByLabel("Text").press("Enter");
      await browser.told("c2c did not answer");
      await page.reload();
      await page.getByLabel("Text").press("Enter");
      await browser.told(/^(Sent to|Scheduled for) bob/);
    }
    assert.equal((await taken(bob)).filter((text) => text === "Only once").length, 1);
    assert.equal((await schedules()).length, 1);
  });

  await step("an ask that closes while the person types leaves them their text", async () => {
    const { message_id } = await bob.call("ask", { peer_name: "human", query: "Which port?" });
    await card("Which port?").getByRole("textbox").fill("Take 80");
    await bob.call("retract", { id: message_id });
    await card("Which port?").getByText("has been retracted").waitFor();
    await page.keyboard.type("80");
    await browser.press("Send as a reply");
    await card("Which port?").waitFor({ state: "detached" });
    assert.deepEqual(await taken(bob), ["Take 8080"]);
  });

  await step("what an agent owes opens its thread, where the person delegates and closes it", async () => {
    await ann.call("ask", { peer_name: "bob", query: "Who owns the cache?" });
    await browser.press("Who owns the cache?");
    await page.getByLabel("Give it to").selectOption({ label: "ann (old/app)" });
    await browser.press("Delegate");
    await browser.told("The ask is now with ann");
    assert.deepEqual(await taken(namesake), ["Who owns the cache?"]);
    await browser.press("Answer or decline");
    await page.getByRole("main").getByLabel("Your answer to ann").fill("I do");
    await browser.press("Answer");
    await browser.told("Answered ann");
    assert.equal((await taken(ann)).at(-1), "I do");
    await home();
  });

  await step("Pause all is the machine's switch, apart from a repository's own", async () => {
    await browser.press("Pause old/app");
    await page.getByLabel("Resume old/app").waitFor();
    await browser.press("Pause all");
    await page.getByText("Everything is paused").waitFor();
    const late = await Peer.register(world, LONG, { cwd: await world.repo("late") });
    await page.locator(".agent", { hasText: LONG }).getByText("Paused", { exact: true }).waitFor();
    await browser.press("Resume all");
    await browser.told("except where a repository is paused");
    assert.deepEqual([(await late.json(["pause"])).paused, (await namesake.json(["pause"])).paused], [false, true]);
    await browser.press("Resume old/app");
    await late.ok(["ask", "human", "y".repeat(300)]);
  });

  await step("a toast covers nothing, and advice works in the person's shell", async () => {
    await page.locator(".agent", { hasText: "bob" }).click();
    await browser.press("Do not disturb");
    await browser.told("Do-not-disturb is on");
    const toast = (await page.locator(".toast").boundingBox())!, main = (await page.getByRole("main").boundingBox())!;
    assert.ok(toast.x + toast.width <= main.x);
    const advice = await page.locator(".profile code", { hasText: "dnd off" }).textContent();
    assert.equal((await world.c2c(advice!.split(" ").slice(1))).code, 0);
    await page.getByRole("button", { name: "Do not disturb", exact: true, pressed: false }).waitFor();
    await home();
  });

  await step("a killed agent is pointed out, and its row keeps the focus as it moves", async () => {
    const row = page.locator("section", { hasText: "old/app" }).locator(".agent");
    await row.focus();
    await namesake.kill();
    await page.locator("section", { hasText: "Just ended" }).locator(".agent:focus").waitFor();
    await page.getByRole("button", { name: "1 just ended" }).waitFor();
    await browser.press("Dismiss", page.getByLabel("Agents", { exact: true }));
    await page.locator("summary", { hasText: "Ended 1" }).waitFor();
  });

  await step("every view fits a phone, upright and sideways", async () => {
    const views = { Agents: ".agent", Inbox: ".card", Network: ".label", Conflicts: ".conflicts", "To-dos": ".todos" };
    for (const size of PHONES) {
      await page.setViewportSize(size);
      for (const [tab, content] of Object.entries({ ...views, Timeline: ".message" })) {
        await page.getByLabel("Views").getByText(tab).click();
        await page.locator(content).first().waitFor();
        // The picture is drawn again once it has been measured.
        if (tab === "Network") await until("a picture that fits", () => page.evaluate(`${FLAWS}.length === 0`));
        assert.deepEqual(await page.evaluate(FLAWS), [], `${tab} at ${size.width}`);
      }
      await page.getByLabel("Views").getByText("Agents").click();
      await page.locator(".agent", { hasText: "bob" }).click();
      await page.locator(".profile ~ .feed .message").first().waitFor();
      assert.deepEqual(await page.evaluate(FLAWS), [], `an agent at ${size.width}`);
      assert.ok((await page.locator(".feed").boundingBox())!.height > 120);
      await browser.press("Show all agents");
    }
  });

  await step("long lists have their true count, and a way on", async () => {
    await page.getByLabel("Views").getByText("Inbox").click();
    for (let number = 1; number <= 51; number++) {
      await dashboard.ask("schedule", {
        to: "bob",
        kind: "message",
        content: `Due ${number}.`,
        when: `${number + 1}h`,
      });
      await bob.call("send", { to_alias: "human", content: `Report ${number}.` });
    }
    await page.getByRole("heading", { name: "Scheduled 52" }).waitFor();
    await page.getByRole("button", { name: "Show more" }).last().click();
    await page.getByText("Due 51.").waitFor();
    await card("Report 51.").waitFor();
    await page.getByRole("button", { name: "Show more" }).click();
    await card("Report 1.").waitFor();
  });

  assert.deepEqual(
    browser.complaints,
    Array(2).fill("Failed to load resource: net::ERR_FAILED"),
    "the two lost responses",
  );
});
