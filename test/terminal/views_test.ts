import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";
import { terminalIn } from "./screen.ts";

const ESCAPE = "\x1b";

scenario("a person gets a table that fits, in colour unless NO_COLOR; a pipe and an agent do not", async (world) => {
  const show = terminalIn(world);
  const [ann, bob] = await peers(world, "ann", "bob");
  await ann.ok(["task", "修正 ".repeat(40)]);
  await ann.ok(["ask", "bob", "Ready?"]);

  const { text, coloured } = await show(["list"], { columns: 60 });
  const [header, annsRow, bobsRow, , reason] = text.split("\n");
  assert.equal(header, "ALIAS  STATE  WAKES  UNREAD  ASKS  TASK");
  assert.equal(annsRow, "ann    alive  no                   修正 修正 修正 修正 修正…");
  assert.equal(bobsRow, "bob    alive  no     1       1");
  assert.match(reason, /^ann has no receiver/);
  assert.ok(coloured.includes(`${ESCAPE}[32malive`));
  assert.ok(!(await show(["list"], { env: { NO_COLOR: "1" } })).coloured.includes(ESCAPE));
  assert.match((await show(["asks"], { env: bob.env })).text, /^\w{8} +ann +bob +(just now|\d+[sm] ago) +Ready\?$/m);

  const piped = (await bob.ok(["asks"])).stdout;
  assert.match(piped, /^[\w-]{36} {2}from ann {2}\d{4}-\d\d-\d\d [\d:]{8} {2}Ready\?\n$/);
  assert.equal((await show(["asks"], { env: { ...bob.env, C2C_MCP_CLIENT_TYPE: "codex" } })).text, piped);
}, needs("ps", "tmux"));

scenario("no command lets a control in mail reach the terminal", async (world) => {
  const show = terminalIn(world);
  const [ann] = await peers(world, "ann");
  const body = `A${ESCAPE}]2;TITLE\x07${ESCAPE}[2J\x9b31m\u202e\rB\nbob  just now`;
  const { message_id } = await ann.json(["ask", "human", body]);
  await ann.ok(["rooms", "send", "dev", body]);
  await ann.ok(["task", body]);
  await ann.ok(["schedule", "create", "human", "1h", body]);

  const lookers = [["peek-inbox"], ["asks"], ["list"], ["schedule"], ["rooms", "tail", "dev", "--no-follow"]];
  const takers = [["poll-inbox"], ["history"], ["read", message_id]];
  for (const args of [...lookers, ...takers]) {
    const { text, title } = await show(args, { columns: 160 });
    assert.ok(text.includes("A␛]2;TITLE␇␛[2J\ufffd31m\ufffd"), `${args}: ${text}`);
    assert.doesNotMatch(title, /TITLE/);
    if (args[0] !== "read") assert.doesNotMatch(text, /^bob/m);
  }
  for (const args of [["export"], ["read", message_id, "--json"]]) {
    assert.ok((await show(args)).text.includes("[2J\\u009b31m\\u202e"));
  }
  assert.ok((await ann.ok(["export"])).stdout.includes("[2J\x9b31m\u202e"));
}, needs("tmux"));
