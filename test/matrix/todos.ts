// Takes about 120 s on 1.5 cores.
import assert from "node:assert/strict";
import { step } from "../attach/waking.ts";
import { project, setLine } from "../conflicts/team.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { finishing, HARD_TEXT } from "../support/envelopes.ts";
import { until, World } from "../support/world.ts";
import { race } from "../todos/race.ts";
import { ALL_REAL, CLIENTS, mailIn, Swarm } from "./swarm.ts";

scenario("50 takers that race for 1,000 to-dos get each exactly once", async (world) => {
  const counts = await race(world, { takers: 50, members: 5, todos: 1000 });
  console.log(`Each took: ${counts.join(" ")}`);
});

Deno.test("each real client wakes for the user's to-do, and finishes it as it is taught", ALL_REAL, async (t) => {
  await using world = new World();
  const repo = await project(world), swarm = await Swarm.install(world, repo), { tester } = swarm;
  const terminal = new Tmux(world);
  await tester.ok(["install", "opencode", "--global"]); // A project's plugin is not in its other worktrees.
  for (const [at, client] of CLIENTS.entries()) {
    await step(t, client, async () => {
      const cwd = await world.worktree(repo, client);
      const agent = await swarm.start(client, { cwd, timeoutMs: 3000 }), { model } = agent, { script } = model;
      let trust: string | undefined;
      model.script = (request) => {
        const todo = mailIn(request.fresh).find(({ attributes }) => attributes.kind === "todo");
        if (!todo) return script(request);
        trust = todo.attributes.trust;
        setLine(cwd, 3 * (at + 1), `${client}'s`);
        return finishing(todo, HARD_TEXT);
      };
      const row = async () => (await tester.json(["todo"])).at(at);

      await terminal.open(["sh", "-c", `c2c todo add --for ${agent.alias} 'Edit a line'; exec sleep 600`], {
        cwd: repo,
      });

      await swarm.approve(agent, "c2c todo done");
      await until("the work to be recorded", async () => /lacks/.test((await row())?.reason));
      assertShape(await row(), { state: "done", merged: false, holder: agent.alias, branch: client });
      assert.equal(trust, "user");
      const mail = JSON.parse((await world.c2c(["peek-inbox", "--alias", "human", "--json"])).stdout);
      assertShape(mail.at(-1), { from_alias: agent.alias, content: HARD_TEXT });
      await world.git(cwd, "add", "-A");
      await world.git(cwd, "commit", "-qm", "Edit a line");
      await world.git(repo, "merge", "-q", "--no-edit", `refs/heads/${client}`); // OpenCode writes a file `.git/opencode`.
      assertShape(await row(), { merged: true, reason: undefined });
      await swarm.idle(agent);
    });
  }
});
