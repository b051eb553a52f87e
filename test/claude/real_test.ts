// Takes about 60 s on 0.7 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { linkIntoDotfiles, refusedPs } from "../machines/simulations.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { answerTo, bodiesIn, envelopesIn, HARD_TEXT } from "../support/envelopes.ts";
import { whileAnsweredByShell } from "../support/layout.ts";
import { until, type World } from "../support/world.ts";
import { REAL, setUp } from "./stage.ts";

/** A shell command that runs until the test lets it go. */
function gate(world: World) {
  const [entered, opened] = ["entered", "opened"].map((name) => join(world.dir, `${name}-${crypto.randomUUID()}`));
  const script = `${entered}.sh`;
  Deno.writeTextFileSync(script, `#!/bin/sh\n: >${entered}\nuntil [ -e ${opened} ]; do sleep 0.1; done\n`, {
    mode: 0o755,
  });
  return {
    command: script,
    settings: { permissions: { allow: [`Bash(${script})`] } },
    entered: () => until("the tool to run", () => existsSync(entered)),
    open: () => Deno.writeTextFileSync(opened, ""),
  };
}

scenario("two idle Claude Code sessions in two worktrees wake for each other's mail", async (world) => {
  // As on a Mac with dotfiles: the folder and its settings are links, and the agents' commands are refused `ps`.
  linkIntoDotfiles(world, join(world.home, ".claude"), ["settings.json"]);
  world.env.CLAUDE_ENV_FILE = join(world.dir, "before-each-command");
  Deno.writeTextFileSync(world.env.CLAUDE_ENV_FILE, `export PATH=${refusedPs(world)}:$PATH\n`);
  const { repo, rig, tester, start, rowOf } = await setUp(world);
  const cwd = await world.worktree(repo, "second");
  const answerer = await start({
    cwd,
    script({ fresh }) {
      const [mail] = envelopesIn(fresh);
      return mail ? answerTo(mail, "It is 42") : "Answered the question";
    },
  });
  const asker = await start({
    script({ fresh }) {
      if (fresh.includes("Ask your peer")) {
        return [{ shell: "c2c list" }, { shell: `c2c send ${answerer.alias} "What is six times seven?"` }];
      }
      return envelopesIn(fresh).length > 0 ? `The peer says: ${bodiesIn(fresh)}` : "Asked";
    },
  });
  await answerer.type("half a thought");

  await asker.submit("Ask your peer");

  await asker.waitFor("The peer says: It is 42");
  await answerer.waitFor("Answered the question");
  const [question] = answerer.model.requestsWith("six times seven");
  assert.equal(envelopesIn(question.fresh)[0].attributes.from, asker.alias);
  assert.match(question.fresh, new RegExp(`You are "${answerer.alias}" on c2c`));
  assert.match(asker.model.requests[0].full, /c2c: Message the other coding agents/, "the skill is offered");
  assert.equal(asker.model.requestsWith("It is 42").length, 1);
  assert.match(asker.model.requests.at(-1).full, /tester +- +unknown/, "ps was refused");
  assert.equal(await answerer.draft(), "half a thought");
  assert.equal(answerer.model.requestsWith("half a thought").length, 0);

  // The envelope's form takes any text with no dialog, until the person says that they want one.
  answerer.model.script = ({ fresh }) => envelopesIn(fresh).map((mail) => answerTo(mail, HARD_TEXT))[0] ?? "Reported";
  await until("it to rest", async () => (await rowOf(answerer.pid)).wake.code === "receiver");
  await whileAnsweredByShell(world, () => tester.send(answerer.alias, "Report, please"));
  assert.match(await answerer.waitFor("Reported"), /says: tester: Report, please/);
  assert.doesNotMatch(answerer.model.requests.at(-1).full, /tester: Report/);
  assert.deepEqual(await tester.poll(), [HARD_TEXT]);
  assert.equal(existsSync(join(cwd, "made")), false);
  rig.mergeSettings({ permissions: { ask: ["Bash(c2c reply *)"] } });
  const guarded = await start({ script: answerer.model.script });
  await tester.send(guarded.alias, "Report, please");
  await guarded.waitFor("Do you want to proceed?");
  await guarded.press("Escape");
  await guarded.waitFor(/Interrupted/);
  assert.deepEqual(await tester.poll(), []);
}, REAL);

scenario(
  "mail reaches Claude Code once: after a long tool call, at a turn's end, or with the next prompt",
  async (world) => {
    const { rig, tester, start, stateOf, untilSeen } = await setUp(world);
    const tool = gate(world);
    rig.mergeSettings(tool.settings);
    const finalAnswer = Promise.withResolvers<string>();
    const claude = await start({
      script({ fresh }) {
        if (fresh.includes("Do the long job")) return { shell: tool.command };
        return fresh.includes("during the tool") ? finalAnswer.promise : `Read: ${bodiesIn(fresh)}`;
      },
    });

    await claude.submit("Do the long job");
    await tool.entered();
    const during = await tester.send(claude.alias, "during the tool");
    const note = await tester.send(claude.alias, "only a note", "--note");
    assert.equal(await stateOf(during), "stored");
    tool.open();
    assert.equal((await claude.model.waitFor("during the tool")).toolResults.length, 1, "it joins the same turn");
    assert.equal(await stateOf(during), "handed");

    const late = await tester.send(claude.alias, "during the answer");
    finalAnswer.resolve("Job done");
    await claude.waitFor("Read: during the answer");
    await untilSeen(late);
    assert.equal(await stateOf(note), "stored");

    await claude.submit("Anything else?");
    await claude.waitFor("Read: only a note");
    const all = claude.model.requests.flatMap(({ fresh }) => bodiesIn(fresh));
    assert.deepEqual(all, ["during the tool", "during the answer", "only a note"]);
  },
  REAL,
);

scenario("mail in flight when Claude Code is killed arrives after a resume, as a repeat", async (world) => {
  const { tester, start, rowOf, untilSeen } = await setUp(world);
  const first = await start({ script: ({ fresh }) => fresh.includes("Hello") ? "Hi there" : new Promise(() => {}) });
  await first.submit("Hello");
  await first.waitFor("Hi there");
  const inFlight = await tester.send(first.alias, "in flight");
  await first.model.waitFor("in flight");

  await first.kill();

  await until("it to show as dead", async () => (await rowOf(first.pid)).alive === false);
  assert.equal((await tester.send(first.alias, "while away")).delivery.state, "queued_offline");
  const second = await start({
    args: ["--resume", first.sessionId],
    script: ({ fresh }) => `Read: ${[...new Set(bodiesIn(fresh))].join(" and ")}`,
  });
  assert.equal(second.alias, first.alias);
  await second.waitFor("Read: in flight and while away");
  const repeats = envelopesIn((await second.model.waitFor("while away")).fresh).filter((mail) =>
    mail.attributes.repeat
  );
  assert.deepEqual(repeats.map(({ body }) => body), ["in flight"]);
  await untilSeen(inFlight);
}, REAL);

scenario(
  "Claude Code keeps its alias and wakes after Esc, /compact, /clear, /branch and /resume",
  async (world) => {
    const { rig, tester, start, rowOf, untilSeen } = await setUp(world);
    const tool = gate(world);
    rig.mergeSettings(tool.settings);
    const claude = await start({
      script: ({ fresh }) =>
        bodiesIn(fresh).length > 0
          ? `Read: ${bodiesIn(fresh)}`
          : fresh.includes("Do the long job")
          ? { shell: tool.command }
          : "Summary",
    });
    const wakes = async (body: string) => {
      const receipt = await tester.send(claude.alias, body);
      await claude.waitFor(`Read: ${body}`);
      await untilSeen(receipt);
      assert.equal(claude.model.requestsWith(`\n${body}\n`).length, 1);
    };

    await claude.submit("Do the long job");
    await tool.entered();
    await claude.press("Escape");
    await wakes("after Esc");

    await claude.submit("/compact");
    await claude.waitFor(/Compacted/i);
    await wakes("after compaction");

    await claude.submit("/clear");
    await until("a new session id", async () => (await rowOf(claude.pid)).session_id !== claude.sessionId);
    await wakes("after clearing");
    assert.deepEqual((await tester.json(["list", "--all"])).map(({ alias }) => alias), ["tester", claude.alias]);

    const cleared = (await rowOf(claude.pid)).session_id;
    const ask = await tester.json(["ask", claude.alias, "review the parser"]);
    await untilSeen(ask);
    await until("it to rest", async () => (await rowOf(claude.pid)).activity === "idle");
    await claude.submit("/branch");
    await until("a new session id", async () => (await rowOf(claude.pid)).session_id !== cleared);
    await wakes("after branching");
    assert.match((await claude.model.waitFor("after branching")).fresh, /You hold 1 open ask.*review the parser/s);
    assert.deepEqual(await tester.poll(), [], "the asker hears of no end");
    await world.c2c(["ack", ask.message_id, "done"], { env: { C2C_MCP_SESSION_ID: cleared } });

    // Neither a fork in another process nor the conversation that it has left takes the agent along.
    const branched = (await rowOf(claude.pid)).session_id;
    for (const args of [["--resume", branched, "--fork-session"], ["--resume", cleared]]) {
      const beside = await start({ args });
      assert.notEqual(beside.alias, claude.alias);
      await beside.kill();
    }
    await claude.submit(`/resume ${claude.sessionId}`);
    await until("its first session id", async () => (await rowOf(claude.pid)).session_id === claude.sessionId);
    await wakes("after resuming");

    await claude.submit("/exit");
    await claude.waitForExit();
    assert.equal((await rowOf(claude.pid)).alive, false);
  },
  REAL,
);

scenario("a subagent's hooks leave its parent's mail alone", async (world) => {
  const { rig, tester, start } = await setUp(world);
  const tool = gate(world);
  rig.mergeSettings(tool.settings);
  const isSubagents = ({ full }) => full.includes("Do the errand") && !full.includes("Delegate");
  const claude = await start({
    script(request) {
      const { fresh, toolResults } = request;
      if (isSubagents(request)) return toolResults.length > 0 ? "OutboxItem done" : { shell: tool.command };
      if (bodiesIn(fresh).length > 0) return `Read: ${bodiesIn(fresh)}`;
      const input = { description: "errand", prompt: "Do the errand", subagent_type: "general-purpose" };
      return fresh.includes("Delegate") ? { tool: "Agent", input } : "Waiting";
    },
  });
  await claude.submit("Delegate");
  await tool.entered();

  // It wakes nobody, so it is still waiting, with the flag up, when the subagent's tool hook runs.
  await tester.json(["config", "set", "wakeOnDirect", "false", "--global"]);
  await tester.send(claude.alias, "for the parent");
  tool.open();

  await claude.waitFor("Read: for the parent");
  await until("the subagent's last request", () => claude.model.requests.filter(isSubagents).length === 2);
  assert.deepEqual(claude.model.requestsWith("for the parent").map(isSubagents), [false]);
}, REAL);

scenario("claude -p ends by itself, and leaves no peer behind", async (world) => {
  const { repo, rig, tester } = await setUp(world);

  const { code, stdout } = await rig.print("Greet the tester", {
    cwd: repo,
    script: ({ toolResults }) =>
      toolResults.length > 0 ? "Greeted" : { shell: `c2c send tester - <<'END_MAIL'\n${HARD_TEXT}\nEND_MAIL` },
  });

  assert.deepEqual([code, stdout.trim()], [0, "Greeted"]);
  assert.deepEqual(await tester.poll(), [HARD_TEXT]);
  assert.equal((await tester.json(["list", "--all"])).length, 1);
}, REAL);

scenario(
  "a woken Claude Code answers from its sandbox with no dialog, though c2c is not on its PATH",
  async (world) => {
    world.env.C2C_STATE_HOME = join(world.dir, "state");
    const { rig, tester, start } = await setUp(world);
    rig.mergeSettings({ sandbox: { enabled: true, autoAllowBashIfSandboxed: false, allowUnsandboxedCommands: false } });
    const claude = await start({
      env: { PATH: "/usr/bin:/bin" },
      script({ fresh }) {
        const [mail] = envelopesIn(fresh);
        if (mail) return [answerTo(mail, HARD_TEXT), { shell: "c2c list" }];
        return "Finished";
      },
    });

    await tester.send(claude.alias, "Report, please");

    const { toolResults } = await claude.model.waitFor(`ok -> tester (from ${claude.alias})`);
    assert.match(toolResults[1], /tester +- +unknown/, "a pid that the sandbox hides proves nothing");
    assert.match(toolResults[1], new RegExp(`${claude.alias} +claude +alive`));
    assert.deepEqual(await tester.poll(), [HARD_TEXT]);
  },
  needs("claude", "tmux", "git", "ps", "a sandbox of bwrap", "socat"),
);
