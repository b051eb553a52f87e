import assert from "node:assert/strict";
import { World } from "../support/world.ts";
import { ClaudeRig } from "./claude.ts";
import { needs } from "./needs.ts";

Deno.test(
  "a prompt typed in Claude Code reaches the model, whose answer shows",
  needs("claude", "tmux", "git"),
  async () => {
    await using world = new World();
    const claude = await new ClaudeRig(world).start({ cwd: await world.repo(), script: () => "Canberra, not Sydney" });

    await claude.submit("Name the capital of Australia");

    await claude.waitFor("Canberra, not Sydney");
    assert.equal(claude.model.requestsWith("Name the capital of Australia").length, 1);
  },
);
