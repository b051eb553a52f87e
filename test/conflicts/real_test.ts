// Takes about 12 s on 1 cores.
import assert from "node:assert/strict";
import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { CodexRig } from "../rig/codex.ts";
import type { Reply, ScriptedModel } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { until } from "../support/world.ts";
import { caughtUp, FILE, noticesIn, project } from "./team.ts";

/** Holds each of a model's requests, so that the test says what it does next and sees the request that follows. */
function puppet(model: ScriptedModel) {
  const held: ((reply: Reply) => void)[] = [];
  model.script = () => new Promise((resolve) => held.push(resolve));
  const request = () => until("a request", () => held.length > 0);
  return {
    request,
    async does(reply: Reply): Promise<string[]> {
      held.shift()!(reply);
      await request();
      // Codex writes the text of a Stop hook with entities.
      return noticesIn(model.requests.at(-1)!.fresh.replaceAll("&lt;", "<").replaceAll("&gt;", ">"));
    },
  };
}

scenario("real Claude Code and Codex edit the same lines in two worktrees, and each hears at once", async (world) => {
  const repo = await project(world), tmux = new Tmux(world);
  const [left, right] = [await world.worktree(repo, "left"), await world.worktree(repo, "right")];
  const codexRig = new CodexRig(world, { project: repo, tmux });
  const installer = new Peer(world, { cwd: repo, env: { PATH: codexRig.env.PATH } });
  for (const client of ["claude", "codex"]) await installer.ok(["install", client, "--global"]);
  const claudePane = await new ClaudeRig(world, tmux).start({ cwd: left, args: ["--permission-mode", "acceptEdits"] });
  const codexPane = await codexRig.start({ cwd: right, args: ["-c", "features.daemon_auto_start=false"] });
  const [claude, codex] = [puppet(claudePane.model), puppet(codexRig.model)];
  await claudePane.submit("Work");
  await codexPane.submit("Work");
  await Promise.all([claude.request(), codex.request()]);
  await caughtUp(world, ...(await installer.json(["list"])).map((row) => row.session_id));

  const file_path = join(Deno.realPathSync(left), FILE);
  const edit = (line: number) => ({
    tool: "Edit",
    input: { file_path, old_string: `line ${line}\n`, new_string: `Claude's ${line}\n` },
  });
  const sed = (line: number) => ({ shell: `sed -i.bak '${line}s/.*/from Codex/' ${FILE} && rm ${FILE}.bak` });
  await claude.does({ tool: "Read", input: { file_path } });
  assert.deepEqual(await claude.does(edit(10)), []);
  await caughtUp(world);
  assert.deepEqual(await codex.does(sed(30)), [], "edits that are far apart");
  assert.deepEqual(await claude.does({ shell: "true" }), []);
  assert.match(Deno.readTextFileSync(join(right, FILE)), /from Codex/);

  assertShape(await codex.does(sed(10)), [
    /^Merge conflict with claude-\S+ \(branch left\) in src\/greeting.ts:10\. .*\n> Claude's 10/,
  ]);
  assertShape(await claude.does({ shell: "true" }), [
    /^Merge conflict with codex-\S+ \(branch right\) .*\n> from Codex/,
  ]);

  // Now the edit tool makes the conflict, and Codex hears of it only as it tries to end its turn.
  assertShape(await claude.does(edit(30)), [/greeting.ts:10,30\./]);
  assertShape(await codex.does("All done"), [/greeting.ts:10,30\./]);
}, needs("claude", "codex", "node", "tmux", "git", "ps"));
