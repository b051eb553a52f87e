// Takes about 6 s on 1 cores.
import assert from "node:assert/strict";
import { commitToMain, repoWith, workerIn } from "../conflicts/views_stage.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

const MARKUP = `<img src=x onerror="alert(1)">`;

scenario("conflicts and claims come and go on the page, down to both sides' lines, which stay text", async (world) => {
  const original = { "a.txt": "one\ntwo\nthree\n", "old.txt": "old\n" };
  const repo = await repoWith(world, original);
  const ann = await workerIn(world, repo, "ann"), bob = await workerIn(world, repo, "bob");
  await using browser = await Browser.launch(world.home);
  const page = await browser.open((await Dashboard.start(world)).url);
  await page.getByRole("button", { name: "Conflicts" }).click();
  await page.getByText("c2c is watching 2 worktrees").waitFor();

  await world.c2c(["claim", "--name", "test-db"], ann.shell);
  await world.c2c(["claim", "--name", "test-db", "--queue"], bob.shell);
  await ann.edit({ "a.txt": `one\n${MARKUP}\nthree\n` });
  await bob.edit({ "a.txt": "one\nbob\nand more\nthree\n", "old.txt": "newer\n" });
  await bob.told("a.txt:2-3");
  await commitToMain(world, repo, { "old.txt": null });

  const pair = page.getByRole("article", { name: "ann and bob" });
  await pair.getByText("and more").waitFor();
  const linesOf = (side: number) => pair.locator(".version").nth(side).locator(".code span").allTextContents();
  assert.deepEqual([await linesOf(0), await linesOf(1)], [["2", MARKUP], ["2", "bob", "3", "and more"]]);
  await page.getByRole("article", { name: "bob and branch main" }).getByText("the other deleted it").waitFor();
  await page.locator(".claims li", { hasText: "bob" }).getByText("behind ann").waitFor();
  await page.locator(".agent", { hasText: "ann-work" }).getByText("Conflicts with bob").waitFor();
  await page.locator(".agent", { hasText: "ann-work" }).getByText("Claims test-db").waitFor();
  await page.keyboard.press("t");
  await page.locator(".message", { hasText: "Merge conflict with ann" }).locator("samp").getByText(MARKUP).waitFor();
  assert.equal(await page.locator("img[src=x]").count(), 0);

  await page.keyboard.press("n");
  await page.getByRole("button", { name: "ann conflicts with bob in 1 file" }).press("Enter");
  await pair.locator("summary").press("Enter");
  await pair.locator(".hunk").waitFor({ state: "detached" });
  assert.equal(await page.locator(".conflict").count(), 1, "only ann's conflict is shown");

  await ann.edit(original);
  await page.getByText("No conflict is known for ann").waitFor();
  await page.locator(".agent").getByText("Conflicts with branch main", { exact: true }).waitFor();
  assert.deepEqual(browser.complaints, []);

  // This is the overview of a paired machine whose c2c is older.
  const url = page.url();
  await page.goto("about:blank");
  await page.route("**/api/overview", async (route) => {
    const { conflicts: _, claims: __, ...json } = await (await route.fetch()).json();
    await route.fulfill({ json });
  });
  await page.goto(url);
  await page.locator(".agent", { hasText: "ann-work" }).waitFor();
  assert.equal(await page.locator(".tab-conflicts, .overlap").count(), 0);
  await page.unrouteAll({ behavior: "ignoreErrors" });
}, needs("chromium", "git", "ps"));
