// Takes about 50 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import type { ModelRequest, Reply, ToolCall } from "../rig/model.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { PiRig } from "../rig/pi.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { age, endDelay, failForTenMinutes } from "../support/clock.ts";
import { type Envelope, envelopesIn, finishing } from "../support/envelopes.ts";
import { until, type World } from "../support/world.ts";
import { member, Person } from "./stage.ts";

const WRITE: Record<string, (path: string, content: string) => ToolCall> = {
  lead: (file_path, content) => ({ tool: "Write", input: { file_path, content } }),
  "builder-1": (path, content) => ({ shell: `echo ${content} >'${path}'` }),
  "builder-2": (filePath, content) => ({ tool: "write", input: { filePath, content } }),
  reviewer: (path, content) => ({ tool: "write", input: { path, content } }),
};

/** The model of one member. It does a to-do such as "Write api from schema and config", then finishes it as taught. */
class Worker {
  folder = "";
  /** Happens between its writing a file and its finishing the to-do. */
  mishap?: () => Promise<unknown>;
  /** The files that its to-dos built on, and its worktree lacked. */
  readonly lacked: string[] = [];
  isOutOfQuota = false;
  #todo?: Envelope;

  constructor(readonly alias: string) {}

  script = async ({ fresh }: ModelRequest): Promise<Reply> => {
    const mail = envelopesIn(fresh), given = mail.find(({ body }) => body.startsWith("Write "));
    if (mail.some(({ body }) => body.includes("is no longer yours"))) this.#todo = undefined;
    if (this.isOutOfQuota) return { status: 429 };
    if (given) {
      const [name, ...sources] = given.body.split(/Write | from | and /).filter(Boolean);
      this.lacked.push(...sources.filter((source) => !existsSync(`${this.folder}/${source}.txt`)));
      this.#todo = given;
      return WRITE[this.alias](`${this.folder}/${name}.txt`, this.alias);
    }
    if (!this.#todo) return "Ready";
    await this.mishap?.();
    if (this.isOutOfQuota) return { status: 429 };
    const todo = this.#todo;
    this.#todo = undefined;
    return finishing(todo, "It is written");
  };
}

/** Puts the four clients on the PATH, each with its worker for a model, and gives the file's members. */
async function installClients(world: World, person: Person, workers: Worker[]) {
  const [lead, one, two, reviewer] = workers.map(({ script }) => ({ script, cwd: person.repo }));
  const codex = new CodexRig(world, { project: person.repo, script: one.script });
  const [claude, opencode] = [await new ClaudeRig(world).prepare(lead), new OpenCodeRig(world).prepare(two)];
  const pi = new PiRig(world).prepare(reviewer), bin = join(world.dir, "bin");
  Deno.mkdirSync(bin);
  for (const name of ["claude", "opencode", "pi"] as const) Deno.symlinkSync(toolPath(name), join(bin, name));
  Object.assign(world.env, opencode.env, pi.env, claude.env, codex.env, { PATH: `${bin}:${codex.env.PATH}` });
  for (const client of ["claude", "codex", "opencode", "pi"]) await person.ok(["install", client]);
  return member("lead", `args = ${JSON.stringify(claude.command.slice(1))}`, "claude") +
    member("builder-1", 'role = "builder"', "codex") + member("builder-2", 'role = "builder"', "opencode") +
    member("reviewer", `todos = false\nargs = ${JSON.stringify(pi.command.slice(2))}`, "pi");
}

scenario("four real clients do six to-dos once each, though one is killed and one hits its quota", async (world) => {
  const origin = await world.repo("origin"), checks = join(world.dir, "checks");
  await world.git(dirname(origin), "clone", "-q", origin, "app");
  const person = new Person(world, join(world.dir, "app"));
  const workers = Object.keys(WRITE).map((alias) => new Worker(alias)), [lead, limited, killed] = workers;
  const members = await installClients(world, person, workers);
  person.writeConfig(`merge = "auto"\ncheck = "ls *.txt | wc -l >>'${checks}'"\n${members}`);

  const up = await person.c2c(["team", "up", "--yes"]);

  assert.equal(up.stdout.match(/: started, and woken by /g)?.length, 4, up.stdout + up.stderr);
  for (const worker of workers) worker.folder = (await person.member(worker.alias)).worktree;
  // Each of the three that build is kept at its first to-do until all have one.
  const atWork = new Set<Worker>(), allAtWork = Promise.withResolvers<void>();
  const arrive = (worker: Worker) => (atWork.add(worker).size === 3 && allAtWork.resolve(), allAtWork.promise);
  lead.mishap = () => arrive(lead);
  limited.mishap = () => arrive(limited).then(() => limited.isOutOfQuota = true);
  killed.mishap = () => arrive(killed).then(() => new Promise(() => {}));
  const ids: Record<string, string> = {};
  for (
    const [text, audience] of [
      ["Write schema"],
      ["Write config"],
      ["Write style"],
      ["Write api from schema and config", "builder-1"],
      ["Write page from api and style", "opencode"],
      ["Write review from page", "reviewer"],
    ]
  ) {
    const [name, ...sources] = text.split(/Write | from | and /).filter(Boolean);
    const flags = [...sources.flatMap((source) => ["--after", ids[source]]), ...audience ? ["--for", audience] : []];
    const pane = ["tmux", "new-session", "-d", "-c", person.repo, "c2c", "todo", "add", text, ...flags];
    assert.equal((await world.run(pane)).code, 0);
    const row = await until(
      `"${text}" to be added`,
      async () => (await todos()).find(({ content }) => content === text),
    );
    ids[name] = row.message_id;
  }
  function todos() {
    return person.json(["todo", "--all"]);
  }
  const waitFor = (what: string, probe: () => unknown) =>
    until(what, probe).catch(async (cause) => {
      const screens =
        "c2c todo; c2c team; for p in $(tmux list-panes -a -F '#D'); do tmux capture-pane -p -t $p | grep . | tail -20; done";
      throw new Error(await person.sh(screens), { cause });
    });
  const isMerged = (...names: string[]) => names.every((name) => existsSync(`${person.repo}/${name}.txt`));

  await waitFor("three members to be at work", () => atWork.size === 3);
  Deno.kill((await person.instance("builder-2")).client_pid, "SIGKILL");
  await waitFor("one to be gone and one to be failing", async () => {
    const [, one, two] = await person.json(["team"]);
    return one.failure?.kind === "quota" && two.status === "stopped";
  });
  age(world, "builder-2", 30);
  failForTenMinutes(world, "builder-1");
  await waitFor("the lead to do all three", () => isMerged("schema", "config", "style"));
  limited.mishap = killed.mishap = undefined;
  limited.isOutOfQuota = false;
  await waitFor("the member whose quota is back to work again", () => (endDelay(world, "builder-1"), isMerged("api")));
  await person.ok(["team", "up"]);
  await waitFor("all six to be done", async () => (await todos()).every(({ state }) => state === "done"));

  const authors = {
    api: "builder-1",
    config: "lead",
    page: "builder-2",
    review: "reviewer",
    schema: "lead",
    style: "lead",
  };
  for (const [name, alias] of Object.entries(authors)) {
    assert.equal(await person.sh(`git show HEAD:${name}.txt`), alias);
  }
  assert.equal((await person.sh("git log --format=%s")).match(/^Write /gm)?.length, 6);
  assert.deepEqual(Deno.readTextFileSync(checks).trim().split(/\s+/), ["1", "2", "3", "4", "5", "6"]);
  assert.deepEqual(workers.flatMap(({ lacked }) => lacked), []);
  assertShape(await person.json(["team"]), workers.map(() => ({ status: "running", unmerged_files: [] })));
  for (const alias of ["builder-1", "builder-2"]) {
    assert.equal(await person.sh(`git log -1 --format=%s c2c/${alias}`), `Unfinished work of ${alias}`);
  }
  await person.ok(["team", "down"]);
  assert.deepEqual(await person.json(["instances"]), []);
}, needs("claude", "codex", "opencode", "pi", "node", "tmux", "git", "ps"));
