// Subagents, and agents that other agents start, on the real clients.
// Takes about 40 s on 1 cores.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Conversation } from "../attach/waking.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { PiRig } from "../rig/pi.ts";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";

const CLAUDE = needs("claude", "tmux", "git", "ps");

async function setUp(world: World, ...install: string[]) {
  const cwd = await world.repo(), ann = await Peer.register(world, "ann", { cwd });
  await ann.ok(["install", ...install]);
  return { cwd, ann };
}

scenario("a subagent of Claude Code cannot poll its parent's inbox, and the parent can", async (world) => {
  const { cwd, ann } = await setUp(world, "claude", "--with-mcp", "--global");
  const polls = [{ shell: "c2c poll-inbox" }, { shell: "true && c2c poll-inbox --json" }, {
    tool: "mcp__c2c__poll_inbox",
    input: {},
  }];
  const results: string[] = [];
  const claude = await new ClaudeRig(world).start({
    cwd,
    script({ full, fresh, toolResults }) {
      if (full.includes("Do the errand") && !full.includes("Delegate")) {
        if (toolResults.length > 0) results.push(fresh);
        return polls[results.length] ?? "Errand finished";
      }
      if (fresh.includes("Errand finished")) return polls[0];
      const input = { description: "errand", prompt: "Do the errand", subagent_type: "general-purpose" };
      return fresh.includes("Delegate") ? { tool: "Agent", input } : "Waiting";
    },
  });
  const { alias } = await until("it", async () => (await ann.json(["list"])).find((row) => row.wake.expected));
  await ann.ok(["pause", "on"]); // Only a poll takes held mail.
  await ann.send(alias, "for the parent");

  await claude.submit("Delegate");

  assert.match((await claude.model.waitFor("for the parent")).full, /Delegate/);
  assert.deepEqual(results.map((result) => result.includes("A subagent has no inbox")), [true, true, true]);
}, CLAUDE);

scenario("a Claude Code that a managed one starts writes as itself, by shell and by MCP", async (world) => {
  const { cwd, ann } = await setUp(world, "claude", "--with-mcp", "--global");
  const rig = new ClaudeRig(world);
  const { command: [program, ...args], env } = await rig.prepare({
    cwd,
    script({ full, toolResults }) {
      if (toolResults.length > 0) return "Done";
      if (full.includes("Delegate")) return { shell: `${program} -p 'Greet ann'; c2c send ann outer` };
      if (!full.includes("Greet ann")) return "ok";
      return [{ shell: "c2c send ann shell" }, { tool: "mcp__c2c__send", input: { to_alias: "ann", content: "tool" } }];
    },
  });
  rig.mergeSettings({ permissions: { allow: [`Bash(${program} *)`] } });
  const start = [C2C, "start", "claude", "-n", "lead", "--bin", program!, "--prompt", "Delegate", "--", ...args];
  await rig.tmux.open(start, { cwd, env });

  await until("three messages", async () => (await ann.peek()).length === 3);

  const fromLead = (await ann.json(["poll-inbox"])).filter((row) => row.from_alias === "lead");
  assert.deepEqual(fromLead.map((row) => row.content), ["outer"]);
}, CLAUDE);

scenario("the shell of a managed pi's subagent speaks as the subagent", async (world) => {
  const { cwd, ann } = await setUp(world, "pi");
  const args = ["-e", fileURLToPath(new URL("../pi/subagent_extension.js", import.meta.url))];
  const env = { C2C_MCP_SESSION_ID: "managed", C2C_LAUNCHED_SESSION_ID: "managed", C2C_PI_ALIAS: "lead" };
  const talk = await Conversation.with(world, ann, await new PiRig(world).start({ cwd, env, args }));
  talk.on("delegate this", () => ({ tool: "subagent", input: { task: "the small task" } }));
  talk.on("the small task", () => ({ shell: "c2c send ann 'from the subagent'" }));

  await talk.send("delegate this");

  const { from_alias } = await until("its mail", async () => (await ann.json(["poll-inbox"]))[0]);
  assert.match(from_alias, /^lead-a[0-9a-f]{6}$/);
}, needs("pi", "node", "tmux", "git", "ps"));
