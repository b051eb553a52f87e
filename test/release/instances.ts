// Instances that the last release started, under this build.
import assert from "node:assert/strict";
import { StandIn } from "../managed/stand_in.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { RELEASED } from "./released.ts";

scenario("a running instance of the release is its repository's, and stops and resumes", async (world) => {
  const [app, lib] = [await world.repo("app"), await world.repo("lib")], client = new StandIn(world);
  const words = client.command("-n", "rev", "--", "--verbose").slice(1);
  const ended = world.run([RELEASED, ...words], { cwd: app });
  await client.run(1);

  assertRefused(await world.c2c(["stop", "rev"], { cwd: lib }), /in this repository/);
  assertRefused(await world.c2c(words, { cwd: app }), /running already/);
  assert.equal((await world.c2c(["stop", "rev"], { cwd: app })).code, 0);
  await ended;
  const resumed = world.c2c(["resume", "claude", "rev"], { cwd: app });

  assertShape(await client.run(2), { args: ["--verbose"], env: { C2C_MCP_SESSION_ID: "rev" } });
  assert.equal((await world.c2c(["stop", "rev"], { cwd: app })).code, 0);
  assert.equal((await resumed).code, 0);
}, needs("ps", "git"));
