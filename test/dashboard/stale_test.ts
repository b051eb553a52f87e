// Takes about 22 s on 0.3 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

scenario(
  "seven tabs stay live, and with the server suspended the page says so and does nothing later",
  async (world) => {
    const [ann] = await peers(world, "ann");
    const dashboard = await Dashboard.start(world);
    await using browser = await Browser.launch(world.home);
    const page = await browser.open(dashboard.url), tabs = [page];
    while (tabs.length < 7) {
      tabs.push(await page.context().newPage());
      await tabs.at(-1)!.goto(dashboard.url);
    }
    await ann.send("human", "For every tab");
    for (const tab of tabs) await tab.locator(".card", { hasText: "For every tab" }).waitFor();
    for (const tab of tabs.slice(1)) await tab.close();

    dashboard.child.kill("SIGSTOP");
    const asked = page.waitForRequest("**/api/pause_all");
    await browser.press("Pause all");
    await page.getByRole("alert").getByText("c2c is not answering").waitFor();
    await page.getByText("Offline").waitFor();
    await browser.told("will not be done later");
    dashboard.child.kill("SIGCONT");
    await page.getByText("Live", { exact: true }).waitFor();

    // The browser may have withdrawn its request, so the same one is also delivered for certain.
    const request = await asked, headers = { "C2C-Deadline": request.headers()["c2c-deadline"] };
    const late = await fetch(request.url(), { method: "POST", headers, body: request.postData() });
    assert.match((await late.json()).error, /too late/);
    assert.equal((await ann.json(["pause"])).paused, false);
  },
  needs("chromium", "ps"),
);
