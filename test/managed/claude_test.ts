import assert from "node:assert/strict";
import { join } from "node:path";
import { ClaudeRig } from "../rig/claude.ts";
import { needs } from "../rig/needs.ts";
import { type Pane, type PaneOptions, Tmux } from "../rig/tmux.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import { C2C, until, type World } from "../support/world.ts";
import { isRunning } from "./stand_in.ts";

/** Puts `c2c start` around each client that the rig opens. */
class ManagingTmux extends Tmux {
  constructor(world: World, readonly words: string[]) {
    super(world);
  }

  override open([program, ...args]: string[], options?: PaneOptions): Promise<Pane> {
    return super.open([C2C, "start", "claude", "--bin", program!, ...this.words, "--", ...args], options);
  }
}

scenario(
  "managed Claude Code takes a first prompt, wakes, restarts with its conversation, and stops",
  async (world) => {
    const repo = await world.repo();
    const tester = await Peer.register(world, "tester", { cwd: repo });
    await tester.ok(["install", "claude"]);
    const rig = new ClaudeRig(world, new ManagingTmux(world, ["-n", "rev", "--prompt", "Remember the walrus"]));
    const instance = async () => (await tester.json(["instances"]))[0];
    const untilArmed = () => until("its receiver", async () => (await instance()).delivery_mode === "hooks+wake");
    const session = await rig.start({
      cwd: repo,
      env: { CLAUDE_CODE_SESSION_ID: "outer", CLAUDECODE: "1", CLAUDE_CODE_ENTRYPOINT: "sdk-cli" },
      script: ({ fresh }) => fresh.includes("Remember the walrus") ? { shell: 'c2c send tester "noted"' } : "Done here",
    });
    await session.waitFor("Done here");
    assert.match(session.model.requests[0].full, /You are "rev" on c2c/);
    assertShape(await tester.json(["poll-inbox"]), [{ from_alias: "rev", content: "noted" }]);
    await until(
      "its transcript",
      async () => (await world.run(["grep", "-rq", "Done here", join(world.home, ".claude/projects")])).code === 0,
    );
    const first = await instance();

    await until("the restart", async () => (await tester.c2c(["restart", "rev"])).code === 0);
    await tester.send("rev", "sent while it started");

    assert.match((await session.model.waitFor("sent while it started")).full, /Remember the walrus/);
    assert.equal(session.model.requestsWith("Remember the walrus").length, 1);
    await untilArmed();
    assertShape(await tester.json(["list", "--all"]), [{ alias: "tester" }, { alias: "rev", state: "alive" }]);
    const second = await instance();
    const below = (await world.run(["pgrep", "-P", `${second.client_pid},${second.pid}`])).stdout.match(/\d+/g)!;

    await tester.ok(["stop", "rev"]);

    await session.waitForExit();
    for (const pid of [first.client_pid, ...below.map(Number)]) {
      assert.ok(!await isRunning(world, pid));
    }
    assertShape(await tester.send("rev", "later"), { queued_offline: true });
  },
  needs("claude", "tmux", "git", "ps"),
);
