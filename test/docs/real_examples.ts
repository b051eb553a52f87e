// Takes about 35 s on 1.2 cores.
// Part of `deno task long`: the guides that show real clients, checked against those clients.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import type { Script, ToolCall } from "../rig/model.ts";
import { toolPath } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { type Envelope, envelopesIn, finishing } from "../support/envelopes.ts";
import { until, type World } from "../support/world.ts";
import { Person } from "../team/stage.ts";
import { checkExamples, run, type Stage, terminal } from "./examples.ts";
import { PAGES } from "./manual.ts";
import { LAST_WORDS, PROMPT, Review, REVIEW_NEEDS } from "./review.ts";
import type { REAL_CLIENT_PAGES } from "./stages.ts";

/** A model that does each to-do by one call, and then finishes it. */
function worker(call: ToolCall): Script {
  let todo: Envelope | undefined;
  return ({ fresh }) => {
    const held = todo;
    todo = envelopesIn(fresh).find(({ attributes }) => attributes.kind === "todo");
    return todo ? call : held ? finishing(held, "It is written") : "Ready";
  };
}

const STAGES: Record<typeof REAL_CLIENT_PAGES[number], (world: World) => Promise<Stage>> = {
  async "docs/guides/two-agents.md"(world) {
    const review = await Review.prepare(world), shell = terminal(world, review.cwd);
    return {
      async place(line) {
        if (line === "c2c list") await review.start();
        if (line === "c2c log") await review.claude.submit(PROMPT).then(() => review.claude.waitFor(LAST_WORDS));
        if (line === "c2c poll-inbox") await review.codexRig.model.waitFor("answered human");
        return [shell, line];
      },
    };
  },
  async "docs/guides/troubleshooting.md"(world) {
    const review = await Review.prepare(world), shell = terminal(world, review.cwd);
    await run(shell, "c2c install --yes");
    await review.start();
    const aliases = (await review.idle()).map(({ alias }) => alias);
    return {
      async place(line) {
        if (line.startsWith("c2c send")) await run(shell, "c2c pause on");
        if (line.startsWith("c2c ping")) await run(shell, "c2c pause off");
        return [
          shell,
          line.replace(/(claude|codex)-\w+/, (_, client) => aliases.find((each) => each.startsWith(client))),
        ];
      },
    };
  },
  async "docs/guides/team.md"(world) {
    const { cwd, codexRig } = await Review.prepare(world), person = new Person(world, cwd);
    const shell = terminal(world, cwd), claudeRig = new ClaudeRig(world), bin = join(world.dir, "codex-bin");
    codexRig.model.script = worker({ shell: "echo 'export {}' > parser.ts" });
    const claude = await claudeRig.prepare({ cwd });
    claudeRig.mergeSettings({ permissions: { defaultMode: "default" } });
    symlinkSync(toolPath("claude"), join(bin, "claude"));
    Object.assign(world.env, claude.env, codexRig.env);
    await person.ok(["install", "--yes"]);
    person.writeConfig(/```toml\n([^]*?)```/.exec(PAGES.get("docs/guides/team.md")!)![1]);
    await person.sh(String.raw`printf 'test:\n\t@test -f parser.ts\n' > Makefile; git add .; git commit -qm Team`);
    return {
      async place(line) {
        if (line.startsWith("c2c spawn")) return undefined;
        if (line === "c2c todo") {
          await until("the first to-do to be done", async () => {
            const isDone = (await person.json(["todo"])).some(({ state }) => state === "done");
            return isDone && (await person.member("builder")).activity === "idle";
          });
        }
        // Outside tmux, the team gets a server of its own.
        return [shell, `unset TMUX TMUX_PANE; ${line}`];
      },
    };
  },
};

for (const [page, stage] of Object.entries(STAGES)) {
  scenario(`${page} shows what real clients do`, async (world) => {
    await checkExamples(page, world, await stage(world));
  }, REVIEW_NEEDS);
}
