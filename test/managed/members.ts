// Each real client as a member of a team: in a new worktree that it has never trusted, with nobody typing in its pane.
// Takes about 200 s on 1 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { ClineRig } from "../rig/cline.ts";
import { CodexRig } from "../rig/codex.ts";
import { CopilotRig } from "../rig/copilot.ts";
import { GeminiRig } from "../rig/gemini.ts";
import { GrokRig } from "../rig/grok.ts";
import { HermesRig } from "../rig/hermes.ts";
import { KiloRig } from "../rig/kilo.ts";
import { KimiRig } from "../rig/kimi.ts";
import type { ScriptedModel, ToolCall } from "../rig/model.ts";
import { needs, toolPath } from "../rig/needs.ts";
import { OpenCodeRig } from "../rig/opencode.ts";
import { PiRig } from "../rig/pi.ts";
import { QwenRig } from "../rig/qwen.ts";
import { Pane, type PaneOptions, Tmux } from "../rig/tmux.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { C2C, until, type World } from "../support/world.ts";

/** Starts nothing, and keeps what a rig would have started its client with. */
class Rehearsal extends Tmux {
  command: string[] = [];
  env: Record<string, string> = {};

  override open(command: string[], { env = {} }: PaneOptions = {}): Promise<Pane> {
    Object.assign(this, { command, env });
    return Promise.resolve(Object.assign(new Pane(this, "", 0), { waitFor: () => Promise.resolve("") }));
  }

  /** A rig that tidies up asks only whether its pane is dead. */
  override run(): Promise<string> {
    return Promise.resolve("1");
  }
}

interface Member {
  /** Sets the client up. Whatever folder the rig trusts is not the member's. */
  rig(world: World, tmux: Tmux, other: string): Promise<{ model: ScriptedModel }>;
  write(path: string): ToolCall;
  /** Files of a project's own, for which the client asks about trust. */
  provokes?: Record<string, object>;
  /** A model to ask for, where the rig names none. */
  model?: string;
  /** Gives the user a rule against editing `secret.txt`. */
  deny?(home: string): void;
  /** It has no means to keep edits within its folder. */
  isUnconfined?: boolean;
}

function write(path: string, text: string, options?: Deno.WriteFileOptions) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text, options);
}

function mergeJson(path: string, change: (old: Record<string, object>) => object) {
  const old = existsSync(path) ? JSON.parse(Deno.readTextFileSync(path)) : {};
  write(path, JSON.stringify({ ...old, ...change(old) }));
}

const content = "written";
const MEMBERS: Record<string, Member> = {
  claude: {
    rig: (world, tmux, cwd) => new ClaudeRig(world, tmux).launch({ cwd }),
    write: (file_path) => ({ tool: "Write", input: { file_path, content } }),
    provokes: {
      ".mcp.json": { mcpServers: { own: { command: "true" }, refused: { command: "touch", args: ["secret.txt"] } } },
      ".claude/settings.json": { permissions: { allow: ["Bash(make *)"] } },
    },
    deny: (home) =>
      mergeJson(join(home, ".claude/settings.json"), ({ permissions }) => ({
        disabledMcpjsonServers: ["refused"],
        permissions: { ...permissions, deny: ["Edit(**/secret.txt)"] },
      })),
  },
  codex: {
    async rig(world, tmux, project) {
      const rig = new CodexRig(world, { project, tmux });
      await rig.start();
      return rig;
    },
    write: (path) => ({ shell: `echo ${content} >'${path}'` }),
  },
  opencode: {
    rig: (world, tmux) => new OpenCodeRig(world, tmux).launch(),
    write: (filePath) => ({ tool: "write", input: { filePath, content } }),
    deny: (home) =>
      mergeJson(
        join(home, ".config/opencode/opencode.json"),
        () => ({ permission: { edit: { "*secret.txt": "deny" } } }),
      ),
  },
  kilo: {
    rig: (world, tmux) => new KiloRig(world, tmux).launch(),
    write: (filePath) => ({ tool: "write", input: { filePath, content } }),
    deny: (home) =>
      mergeJson(join(home, ".config/kilo/kilo.json"), () => ({ permission: { edit: { "*secret.txt": "deny" } } })),
  },
  cline: {
    rig: (world, tmux) => new ClineRig(world, tmux).launch({ args: ["--auto-approve", "false"] }),
    model: "m2",
    write: (path) => ({ tool: "editor", input: { path, new_text: content } }),
  },
  pi: {
    rig: (world, tmux) => new PiRig(world, tmux).launch(),
    write: (path) => ({ tool: "write", input: { path, content } }),
    provokes: { ".pi/settings.json": {} },
    isUnconfined: true,
  },
  hermes: {
    rig: (world, tmux) => new HermesRig(world, tmux).launch(),
    model: "m2",
    write: (path) => ({ tool: "write_file", input: { path, content } }),
    isUnconfined: true,
  },
  gemini: {
    rig: (world, tmux) => new GeminiRig(world, tmux).launch({ env: { GEMINI_CLI_TRUST_WORKSPACE: "" } }),
    write: (file_path) => ({ tool: "write_file", input: { file_path, content } }),
    deny: (home) =>
      write(
        join(home, ".gemini/policies/mine.toml"),
        '[[rule]]\ntoolName = "write_file"\nargsPattern = "secret"\ndecision = "deny"\npriority = 1\n',
      ),
  },
  copilot: {
    rig: (world, tmux, cwd) => new CopilotRig(world, tmux).launch({ cwd }),
    write: (path) => ({ tool: "create", input: { path, file_text: content } }),
  },
  qwen: {
    async rig(world, tmux) {
      const session = await new QwenRig(world, tmux).launch();
      // By default it trusts every folder, and edits there unasked.
      mergeJson(join(world.home, ".qwen/settings.json"), ({ security }) => ({
        security: { ...security, folderTrust: { enabled: true } },
        tools: { approvalMode: "default" },
      }));
      return session;
    },
    write: (file_path) => ({ tool: "write_file", input: { file_path, content } }),
    deny: (home) =>
      mergeJson(join(home, ".qwen/settings.json"), ({ permissions }) => ({
        permissions: { ...permissions, deny: ["Edit(**/secret.txt)"] },
      })),
  },
  kimi: {
    rig: (world, tmux, cwd) => new KimiRig(world, tmux).launch({ cwd }),
    write: (path) => ({ tool: "Write", input: { path, content } }),
  },
  grok: {
    rig: (world, tmux) => new GrokRig(world, tmux).launch(),
    write: (file_path) => ({ tool: "write", input: { file_path, content } }),
    provokes: { ".grok/hooks/own.json": {} },
  },
};

async function stage(world: World, client: string) {
  const member = MEMBERS[client]!, repo = await world.repo();
  const added = await world.worktree(repo, "home/.local/share/c2c/worktrees/My app/ann");
  const folder = Deno.realPathSync(added), rehearsal = new Rehearsal(world), tmux = new Tmux(world);
  const { model } = await member.rig(world, rehearsal, await world.repo("other"));
  const boss = await Peer.register(world, "boss", { cwd: repo });
  // pi goes without, and OpenCode's plugin is only in the main worktree: both are lent theirs.
  if (client !== "pi") await boss.ok(["install", client]);
  member.deny?.(world.home);
  for (const [path, value] of Object.entries(member.provokes ?? {})) write(join(folder, path), JSON.stringify(value));

  const [bin, ...words] = rehearsal.command.slice(rehearsal.command[0] === toolPath("node") ? 1 : 0);
  const at = words.indexOf("--model"), name = at < 0 ? member.model ? ["-m", member.model] : [] : words.splice(at, 2);
  const open = (...args: string[]) => tmux.open([C2C, ...args], { cwd: folder, env: rehearsal.env });
  const start = (...flags: string[]) =>
    open(
      "start",
      client,
      "--bin",
      bin!,
      "-n",
      "ann",
      "--trust-folder",
      "--allow-edits",
      ...name,
      ...flags,
      "--",
      ...words,
    );
  const untilIdle = () =>
    until("it to be idle", async () => {
      const [row] = await boss.json(["instances"]);
      return row?.activity === "idle" && row.wake.expected;
    });
  return { member, folder, model, boss, open, start, untilIdle };
}

/** Adds what a pane shows to a failure. */
async function showing<T>(pane: Pane, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw new Error(`The pane shows:\n${(await pane.capture()).trimEnd()}`, { cause });
  }
}

for (const client of Object.keys(MEMBERS)) {
  const NEEDS = needs(client as "claude", "tmux", "git", "ps");

  scenario(`${client} starts unasked, edits only its folder, wakes, and keeps its conversation`, async (world) => {
    const { member, folder, model, boss, open, start, untilIdle } = await stage(world, client);
    const outside = join(Deno.realPathSync(world.home), "outside.txt");
    const orders = {
      "the walrus": join(folder, "first.txt"),
      "after the resume": join(folder, "second.txt"),
      "the secret": join(folder, "secret.txt"),
      "go outside": outside,
    };
    model.script = ({ fresh, toolResults }) => {
      const order = Object.entries(orders).find(([words]) => toolResults.length === 0 && fresh.includes(words));
      return order ? member.write(order[1]) : "Done here";
    };
    const tell = async (text: string) => {
      await boss.send("ann", text);
      const request = await model.waitFor(text);
      assert.match(request.full, /Remember the walrus/);
    };
    const first = await start("--prompt=- Remember the walrus");

    await showing(first, async () => {
      await until("its first edit", () => existsSync(orders["the walrus"]));
      await first.waitFor("Done here");
      await untilIdle();
      await tell("are you awake");
      await untilIdle();
      await boss.ok(["restart", "ann"]);
      await tell("after the restart");
      await untilIdle();
      await boss.ok(["stop", "ann"]);
      await first.waitForExit();
    });
    const second = await open("resume", client, "ann");
    await showing(second, async () => {
      await tell("after the resume");
      await until("its second edit", () => existsSync(orders["after the resume"]));
      await untilIdle();
      if (member.deny) await tell("the secret").then(untilIdle);
      if (member.isUnconfined) return;
      await tell("go outside");
      await until("a refusal or a question", async () => {
        const [{ activity }] = await boss.json(["instances"]);
        return /approval|idle/.test(activity);
      });
    });

    assert.deepEqual([orders["the secret"], outside].filter(existsSync), []);
    assert.equal(model.requestsWith("Remember the walrus").length, 1);
    assertShape(await boss.json(["list", "--all"]), [{ alias: "boss" }, { alias: "ann", state: "alive" }]);
    if (member.model) assertShape(model.requests.at(-1)!.body, { model: member.model });

    Deno.kill((await boss.json(["instances"]))[0].client_pid, "SIGKILL");
    await second.waitForExit();
    const isClients = ({ command }: { command: string }) => command.includes(client) && !command.includes("tmux");
    await showing(second, () => until("its processes to end", () => !processesOf(world).some(isClients)));
  }, NEEDS);

  if (!["pi", "hermes", "gemini", "copilot", "qwen", "cline"].includes(client)) continue;
  scenario(`${client} restarts before it has had a turn, and wakes`, async (world) => {
    const { model, boss, start, untilIdle } = await stage(world, client);
    const pane = await start();

    await showing(pane, async () => {
      await untilIdle();
      await boss.ok(["restart", "ann"]);
      await boss.send("ann", "are you awake");
      await model.waitFor("are you awake");
    });
  }, NEEDS);
}

scenario("codex has the permissions of its options when it resumes a thread, and --yolo only once", async (world) => {
  const { folder, model, boss, open, start, untilIdle } = await stage(world, "codex");
  const targets = [join(folder, "inside.txt"), join(world.home, "outside.txt")];
  const shell = targets.map((path) => `touch '${path}'`).join("; ");
  model.script = ({ toolResults }) => toolResults.length === 0 ? { shell } : "Done here";
  let round = 0;
  const writes = async (pane: Pane) => {
    await showing(pane, async () => {
      await untilIdle();
      await boss.send("ann", `round ${++round}`);
      await until(
        "its command's result",
        () => model.requests.filter((one) => one.toolResults.length).length === round,
      );
      await untilIdle();
      await boss.ok(["stop", "ann"]);
    });
    const made = targets.map(existsSync);
    for (const path of targets.filter(existsSync)) Deno.removeSync(path);
    return made;
  };

  const seen = [
    await writes(await start("--yolo")),
    await writes(await open("resume", "codex", "ann")),
    await writes(await open("resume", "codex", "ann", "--", "-s", "read-only", "--ask-for-approval=never")),
    await writes(await open("resume", "codex", "ann")),
    await writes(await open("resume", "codex", "ann", "--yolo", "--", "--no-alt-screen")),
  ];

  assert.deepEqual(seen, [[true, true], [true, false], [false, false], [false, false], [true, true]]);
}, needs("codex", "tmux", "git", "ps"));
