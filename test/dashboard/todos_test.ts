// Takes about 6 s on 1 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { Agent, Queue } from "../todos/stage.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

const MARKUP = `<img src=x onerror="alert(1)">`;

scenario("the person adds to-dos on the board, and sees them move", async (world) => {
  const queue = await Queue.start(world, [{ alias: "ann" }, { alias: "rae", role: "reviewer", takesTodos: false }]);
  const ann = await Agent.start(world, "ann");
  await using browser = await Browser.launch(world.home);
  const page = await browser.open((await Dashboard.start(world)).url);
  const card = (column: string, name: string) =>
    page.getByRole("region", { name: column, exact: true }).getByRole("article", { name });
  const add = async (text: string) => {
    await page.getByRole("textbox", { name: "To-do" }).fill(text);
    await page.getByRole("button", { name: "Add", exact: true }).click();
  };
  await page.getByRole("button", { name: "To-dos" }).click();
  await page.getByText("No to-dos").waitFor();

  await add(MARKUP);
  await card("In progress", MARKUP).getByText(MARKUP).click();
  await page.getByRole("button", { name: "Add after" }).click();
  await page.getByRole("combobox", { name: "For" }).selectOption("reviewer");
  await add("Review it");
  await card("Waiting", "Review it").getByText("for reviewer").waitFor();

  const { mail: [{ body, attributes }] } = await ann.wake();
  assert.deepEqual([body, attributes.from], [MARKUP, "human"]);
  await ann.call("todo_done", { id: attributes.id, content: "built" });
  await card("Finished", MARKUP).getByText("ann").waitFor();
  await card("Ready", "Review it").getByText("Review it").click();
  await card("Ready", "Review it").getByRole("button", { name: "Cancel" }).click();
  await card("Finished", "Review it").getByText("Cancelled").waitFor();

  await queue.lead.ok(["delegate", await queue.add("Choose a name"), "human"]);
  await page.locator(".tab-inbox").click();
  await page.locator(".inbox .card", { hasText: "Choose a name" }).getByRole("button", { name: "Mark done" }).click();
  await page.getByText(/The to-do \w+ is done\./).waitFor();
  assert.equal((await queue.lead.poll()).at(-1), "Done.");
  assert.equal(await page.locator("img[src=x]").count(), 0);
  assert.deepEqual(browser.complaints, []);
}, needs("chromium", "ps"));
