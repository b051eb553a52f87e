// What every real client must do as a job. `real_test.ts` runs it for some of them, and `test/matrix/jobs.ts` for all.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Reply, ScriptedModel } from "../rig/model.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { Peer } from "../support/peer.ts";
import type { World } from "../support/world.ts";
import { headlessRig } from "./rigs.ts";

/** Has a model give these replies in turn. Hermes first reads its prompt from the file that it is told of. */
export function play(model: ScriptedModel, replies: Reply[]) {
  model.script = ({ fresh }) => {
    const path = /new message is in the file (\S+)\./.exec(fresh)?.[1];
    return path ? { tool: "read_file", input: { path } } : replies.shift() ?? "Out of replies";
  };
}

/** A parent in a folder that no client trusts, with c2c installed for one client. */
export async function parentOf(world: World, client: string, cwd: string) {
  const rig = await headlessRig(world, client);
  const ann = await Peer.register(world, "ann", { cwd, env: rig.env });
  await ann.ok(["install", client, ...["claude", "codex", "opencode", "kilo"].includes(client) ? ["--global"] : []]);
  const result = async (job_id: string) => {
    await ann.ok(["jobs", "log", job_id, "--follow"]);
    return (await ann.poll()).join("\n-----\n");
  };
  /** Runs a job to its end. `replies` gets the path of its worktree. */
  const run = async (words: string[], replies: (worktree: string) => Reply[], options = {}) => {
    const started = Promise.withResolvers<void>();
    rig.model.script = async (request) => (await started.promise, rig.model.script(request));
    const job = await ann.json(words, options);
    play(rig.model, replies(job.worktree));
    started.resolve();
    return { ...job, result: await result(job.job_id) };
  };
  return { rig, ann, run };
}

export function provesWorktree(client) {
  scenario(`real ${client} edits its worktree and no more, goes on in a follow-up, and is merged`, async (world) => {
    const repo = await world.repo(), folder = join(repo, "src"), outside = join(world.home, "outside.txt");
    Deno.mkdirSync(folder);
    const linked = join(world.dir, "Ann Lee, (é) [1]");
    for (const path of [linked, join(world.home, ".local/share")]) Deno.mkdirSync(path, { recursive: true });
    Deno.symlinkSync(linked, join(world.home, ".local/share/c2c"));
    const { rig, ann, run } = await parentOf(world, client, folder);
    // pi has no permissions.
    const trespass = client === "pi" ? [] : [rig.write(outside, "no")];

    const job = await run(["spawn", client, "--worktree", "Write the first file"], (worktree) => [
      rig.write(`${worktree}/src/one.txt`, "one"),
      rig.write(`${worktree}/top.txt`, "top"),
      ...trespass,
      "The first is written",
    ]);

    assert.match(job.result, /It changed src\/one.txt \(added\), top.txt \(added\)\..*\n\nThe first is written$/);
    assert.match(job.result, client === "pi" ? /is done\./ : /has ended, but a tool call was refused: `.*outside\.txt/);
    assert.ok(!existsSync(outside));

    const next = await run(["jobs", "continue", job.job_id, "Write the second file"], (worktree) => [
      rig.write(`${worktree}/src/two.txt`, "two"),
      "The second is written",
    ]);

    assert.match(next.result, /^The job \S+ is done\.\n\nIt changed .*two\.txt.*\n\nThe second is written$/);
    assert.match(rig.model.requests.at(-1)!.full, /Write the first file[^]*The first is written[^]*Write the second/);
    const log = await ann.json(["jobs", "log", job.job_id]);
    assert.equal(log.filter(({ type }) => type === "refused").length, trespass.length);
    assert.ok(log.some(({ type, text }) => type === "tool" && text.includes("two.txt")));
    await ann.ok(["jobs", "merge", job.job_id]);
    await ann.ok(["jobs", "rm", job.job_id]);
    assert.deepEqual([Deno.readTextFileSync(join(folder, "two.txt")), existsSync(job.worktree)], ["two", false]);
    assert.deepEqual((await ann.json(["list", "--all"])).map(({ alias }) => alias), ["ann"]);
  }, needs(client, "node", "git", "ps"));
}

export function provesPlainFolder(client) {
  scenario(`real ${client} takes a large prompt outside any repository, is a peer, and fails aloud`, async (world) => {
    const folder = join(world.dir, "plain folder");
    Deno.mkdirSync(folder);
    const { rig, run } = await parentOf(world, client, folder);
    const stdin = `FIRST-WORD\n${"Some more words of the task, and more.\n".repeat(4000)}LAST-WORD`;
    // No install lets Kimi run a command unasked, and a job of Qwen Code has no shell.
    const send = ["kimi", "qwen"].includes(client) ? [] : [{ shell: "c2c send ann halfway" }];

    const job = await run(["spawn", client, "-"], () => [...send, "The answer is 42"], { stdin });

    assert.equal(
      job.result,
      `${send.length > 0 ? "halfway\n-----\n" : ""}The job ${job.job_id} is done.\n\nThe answer is 42`,
    );
    // Hermes reads a long file in pages.
    assert.match(
      rig.model.requests.at(-1)!.full,
      client === "hermes" ? /FIRST-WORD/ : /FIRST-WORD[^]{150000,}LAST-WORD/,
    );

    const failed = await run(["spawn", client, "Fail"], () => Array(20).fill({ status: 401 }));

    assert.match(failed.result, /has failed[^]*(invalid API key|Authentication (required|failed))/);
  }, needs(client, "node", "ps"));
}
