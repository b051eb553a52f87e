// Takes about 60 s on 1.5 cores.
import assert from "node:assert/strict";
import { step } from "../attach/waking.ts";
import { caughtUp, FILE, project, setLine } from "../conflicts/team.ts";
import { World } from "../support/world.ts";
import { ALL_REAL, CLIENTS, Swarm } from "./swarm.ts";

Deno.test("each real client hears of a conflict in the turn that made it", ALL_REAL, async (t) => {
  await using world = new World();
  const repo = await project(world), swarm = await Swarm.install(world, repo);
  await swarm.tester.ok(["install", "opencode", "--global"]); // A project's plugin is not in its other worktrees.
  for (const [at, client] of CLIENTS.entries()) {
    await step(t, client, async () => {
      const cwd = await world.worktree(repo, client), line = 3 * (at + 1);
      const agent = await swarm.start(client, { cwd, timeoutMs: 3000 }), { model } = agent, { script } = model;
      setLine(repo, line, "the tester's");
      await caughtUp(world, swarm.tester.sessionId);
      // Most clients would ask before an edit, so the file changes while a command that needs no approval names it.
      const command = `c2c task ${FILE}`;
      model.script = (request) => {
        if (request.fresh.includes(`order: ${command}`)) setLine(cwd, line, `${client}'s`);
        return script(request);
      };

      await swarm.order(agent, command);

      const request = await model.waitFor("Merge conflict with tester");
      assert.match(request.fresh, new RegExp(`greeting.ts:${line}\\.`));
      // Kimi has no hook that can add to a tool's result, so it hears as its turn is about to end.
      const requestsSinceEdit = model.requests.indexOf(request) - model.requests.indexOf(await model.waitFor(command));
      assert.equal(requestsSinceEdit, client === "kimi" ? 2 : 1);
      await swarm.idle(agent);
    });
  }
});
