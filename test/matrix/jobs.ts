// Jobs on every real client. It is too long for each commit: `deno task long` runs it.
// Takes about 240 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parentOf, provesPlainFolder, provesWorktree } from "../jobs/real.ts";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { C2C, until } from "../support/world.ts";
import { CLIENTS } from "./swarm.ts";

for (const client of CLIENTS) {
  provesWorktree(client);
  provesPlainFolder(client);
}

function append(path: string, text: string) {
  Deno.mkdirSync(join(path, ".."), { recursive: true });
  Deno.writeTextFileSync(path, text, { append: true });
}

const DENY_SECRETS = {
  grok(home) {
    const path = join(home, ".grok/config.toml"),
      rule = '{ action = "deny", tool = "edit", pattern = "**/secret.txt" },';
    Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace("rules = [", `$&${rule}`));
  },
  gemini: (home) =>
    append(
      join(home, ".gemini/policies/own.toml"),
      '[[rule]]\ntoolName = "write_file"\nargsPattern = "secret"\ndecision = "deny"\npriority = 1\n',
    ),
  kilo: (home) => append(join(home, ".config/kilo/kilo.jsonc"), '{"permission": {"edit": {"*secret.txt": "deny"}}}'),
  qwen(home) {
    const path = join(home, ".qwen/settings.json"), settings = JSON.parse(Deno.readTextFileSync(path));
    settings.permissions = { deny: ["Edit(**/secret.txt)"] };
    Deno.writeTextFileSync(path, JSON.stringify(settings));
  },
  opencode: (home) =>
    append(join(home, ".config/opencode/opencode.jsonc"), '{"permission": {"edit": {"*secret.txt": "deny"}}}'),
};

for (const [client, deny] of Object.entries(DENY_SECRETS)) {
  scenario(`the user's deny rule holds in the worktree of real ${client}`, async (world) => {
    const { rig, run } = await parentOf(world, client, await world.repo());
    deny(world.home);

    const job = await run(["spawn", client, "--worktree", "Write"], (worktree) => [
      rig.write(`${worktree}/secret.txt`, "no"),
      rig.write(`${worktree}/plain.txt`, "yes"),
      "Done",
    ]);

    assert.match(job.result, /refused: `.*secret\.txt`\.\n\nIt changed plain\.txt \(added\)\./);
  }, needs(client, "node", "git", "ps"));
}

for (const client of ["kimi", "grok", "gemini", "copilot", "qwen", "kilo"]) {
  scenario(`real ${client} is refused a command that it would ask about`, async (world) => {
    const { run } = await parentOf(world, client, await world.repo());
    const path = join(world.home, "ran");

    const job = await run(
      ["spawn", client, "--worktree", "Run"],
      () => [{ shell: `sh -c 'touch ${path}'` }, "Gave up"],
    );

    assert.match(job.result, /refused: `.*touch[^]*It changed nothing\.\n\nGave up$/);
    assert.ok(!existsSync(path));
  }, needs(client, "node", "git", "ps"));
}

scenario(
  "real Gemini CLI fetches nothing for having a worktree, and obeys no folder that is not trusted",
  async (world) => {
    const repo = await world.repo(), { rig, ann, run } = await parentOf(world, "gemini", repo);
    const fetch = { tool: "web_fetch", input: { prompt: `Read ${rig.model.url}/page` } };
    assert.match(
      (await run(["spawn", "gemini", "--worktree", "Fetch"], () => [fetch, "No"])).result,
      /refused: `web_fetch/,
    );

    append(join(repo, ".gemini/settings.json"), "{}");
    assertRefused(await ann.c2c(["spawn", "gemini", "Hello"]), /would obey .*\.gemini, and does not trust/);

    append(join(world.home, ".gemini/trustedFolders.json"), JSON.stringify({ [repo]: "TRUST_FOLDER" }));
    assert.match((await run(["spawn", "gemini", "Hello"], () => ["Hello"])).result, /is done/);
  },
  needs("gemini", "node", "git", "ps"),
);

scenario("real Cline with its auto-approval off edits its worktree, and is refused a command", async (world) => {
  const { rig, run } = await parentOf(world, "cline", await world.repo());

  const job = await run(["spawn", "cline", "--worktree", "--client-arg=--auto-approve=false", "Run"], (worktree) => [
    rig.write(`${worktree}/plain.txt`, "yes"),
    { shell: "touch made" },
    "Gave up",
  ]);

  assert.match(job.result, /refused: `run_commands: touch made`[^]*It changed plain\.txt \(added\)\./);
}, needs("cline", "node", "git", "ps"));

scenario("real Kimi takes the options that a session has, and the others are refused at once", async (world) => {
  const { ann, run } = await parentOf(world, "kimi", await world.repo());
  assertRefused(await ann.c2c(["spawn", "kimi", "--client-arg=--skills-dir", "Hello"]), /it takes --model NAME/);
  const options = ["--client-arg=--model=scripted0", "--client-arg=--yolo"];

  const job = await run(["spawn", "kimi", "--worktree", ...options, "Run"], () => [{ shell: "touch made" }, "Done"]);

  assert.match(job.result, /is done\.\n\nIt changed made/);
  assert.match((await run(["spawn", "kimi", "--client-arg=--model=none", "Run"], () => [])).result, /has failed/);
}, needs("kimi", "node", "git", "ps"));

scenario("the time for which a job's runner does not run, as in sleep, is not counted", async (world) => {
  standInForJobs(world);
  const ann = await Peer.register(world, "ann");
  await ann.ok(["spawn", "claude", "--timeout", "10s", "touch begun; until [ -e go ]; do sleep 0.1; done; sleep 2"]);
  await until("the job", () => existsSync(join(world.home, "begun")));
  const { pid } = processesOf(world).find(({ command }) => command.endsWith("jobs run work"))!;

  Deno.kill(pid, "SIGSTOP");
  await new Promise((resolve) => setTimeout(resolve, 11_000));
  Deno.kill(pid, "SIGCONT");
  Deno.writeTextFileSync(join(world.home, "go"), "");

  assert.match((await ann.json(["wait-inbox"]))[0].content, /is done/);
}, needs("ps"));

scenario("real Grok runs a job apart from the leader that its user has turned on", async (world) => {
  const { run } = await parentOf(world, "grok", await world.repo()), path = join(world.home, ".grok/config.toml");
  Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace("[cli]", "$&\nuse_leader = true"));

  assert.match((await run(["spawn", "grok", "Hello"], () => ["Hello"])).result, /is done/);
  assert.ok(!existsSync(join(world.home, ".grok/leader.lock")));
}, needs("grok", "node", "git", "ps"));

for (const client of CLIENTS) {
  scenario(`real ${client} is cancelled in a turn, which ends it and reports its unread mail`, async (world) => {
    const { rig, ann } = await parentOf(world, client, await world.repo()),
      bob = await Peer.register(world, "bob", { cwd: ann.cwd });
    rig.model.script = () => new Promise(() => {});
    const { job_id, alias } = await ann.json(["spawn", client, "Think"]);
    await until("its first request", () => rig.model.requests.length > 0);
    await bob.send(alias, "a hint");

    await ann.ok(["jobs", "cancel", job_id]);

    assert.match((await ann.json(["wait-inbox"]))[0].content, /was cancelled/);
    assert.match((await bob.poll()).join(), /has ended without reading your message/);
    const left = () => processesOf(world).filter(({ command }) => !/sleep 3600$|watch-conflicts/.test(command));
    await until("its processes to end", () => left().length === 0);
  }, needs(client, "node", "git", "ps"));
}

scenario("a job that real Claude Code spawns through MCP outlives its restart, and then wakes it", async (world) => {
  standInForJobs(world);
  const cwd = await world.repo(), user = new Peer(world, { cwd }), rig = new ClaudeRig(world);
  await user.ok(["install", "claude", "--with-mcp", "--global"]);
  rig.mergeSettings({ permissions: { allow: ["mcp__c2c__spawn_codex"] } });
  const prompt = 'touch "$HOME/begun"; until [ -e "$HOME/go" ]; do sleep 0.1; done; echo new >notes.txt; echo finished';
  const call = { tool: "mcp__c2c__spawn_codex", input: { prompt, worktree: true } };
  const script = ({ fresh }) => fresh.includes("Start the job") ? call : "Waiting";
  const { model, env, command: [program, ...args] } = await rig.prepare({ cwd, script });
  await rig.tmux.open([C2C, "start", "claude", "-n", "lead", "--bin", program, "--", ...args], { cwd, env });
  const servers = () => processesOf(world).filter(({ command }) => / mcp\b/.test(command)).map(({ pid }) => pid);
  const first = await until("its MCP server", () => servers()[0]);
  await until("a wake route", async () => (await user.json(["list"])).some(({ wake }) => wake.expected));
  await user.send("lead", "Start the job");
  await until("the job", () => existsSync(join(world.home, "begun")));

  await user.ok(["restart", "lead", "--force"]);

  await until("the next MCP server", () => servers().length > 0 && !servers().includes(first));
  Deno.writeTextFileSync(join(world.home, "go"), "");
  assert.match((await model.waitFor("It changed notes.txt")).fresh, /is done[^]*finished/);
}, needs("claude", "tmux", "git", "ps"));
