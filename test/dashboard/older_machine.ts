// Part of `deno task upgrade`: this build's page, showing a machine that runs the last release.
import assert from "node:assert/strict";
import { RELEASED } from "../release/released.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { Machine, Relay } from "../support/relay.ts";
import type { RunOptions } from "../support/world.ts";
import { Browser } from "./browser.ts";
import { Dashboard } from "./dashboard.ts";

class OlderMachine extends Machine {
  override c2c(args: string[], options?: RunOptions) {
    return this.world.run([RELEASED, ...args], options);
  }
}

scenario("the page shows what an older machine can give, and says what it cannot", async (world) => {
  const relay = await Relay.start(world);
  const laptop = await Machine.on(world, relay, "laptop"), server = new OlderMachine(world, "server");
  await server.ok(["relay", "setup", "--url", relay.url]);
  await laptop.pairWith(server);
  await server.ok(["relay", "grant", "laptop", "dashboard"]);
  const bob = new Peer(server.world);
  await bob.run([RELEASED, "register", "--alias", "bob"]);
  for (let number = 1; number <= 52; number++) await bob.run([RELEASED, "send", "human", `Report ${number}.`]);
  await using browser = await Browser.launch(world.home);
  const page = await browser.open((await Dashboard.start(laptop.world, ["--remote", "server"])).url);

  await page.getByText("And 2 more. The c2c on server is too old").waitFor();
  await page.getByLabel("Search mail").fill('"Report 17"');
  await page.locator(".in-search mark").waitFor();
  await browser.press("Thread");
  await page.getByRole("main").getByText("The c2c on server is too old").waitFor();
  await page.getByRole("log", { name: "Thread" }).getByText("Report 17.").waitFor();
  await browser.press("In timeline");
  await page.locator(".in-timeline.marked", { hasText: "Report 17." }).waitFor();
  assert.deepEqual(browser.complaints.filter((text) => !text.includes("status of 400")), []);
}, needs("chromium", "git", "ps"));
