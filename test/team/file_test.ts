import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { C2C } from "../support/world.ts";
import { member, NEEDS, StandInTeam } from "./stage.ts";

scenario("the starter file is a whole team that merges nothing by itself, and is never overwritten", async (world) => {
  const team = await StandInTeam.make(world);
  assertRefused(await team.c2c(["team", "up", "--yes"]), /c2c team init/);
  assertRefused(await team.c2c(["team", "init"], { cwd: world.home }), /needs a git repository/);
  assertRefused(await team.c2c(["team", "init"], { env: { PATH: "/usr/bin:/bin" } }), /No client is on the PATH/);
  assert.deepEqual(await team.json(["team"]), []);

  await team.ok(["team", "init"], { cwd: await world.worktree(team.repo, "side") });

  const plan = await team.json(["team", "up", "--dry-run"]);
  assertShape(plan, {
    merge: "manual",
    base: "main",
    approved: false,
    members: [
      { alias: "lead", client: "pi", branch: undefined, edits: false, todos: false },
      { alias: "builder-1", branch: "c2c/builder-1", edits: true, todos: true },
      { alias: "builder-2", role: "builder" },
      { alias: "reviewer", branch: "c2c/reviewer", edits: false, todos: false },
    ],
  });
  assertRefused(await team.c2c(["team", "init"]), /there already/);
  // As other editors save it, and behind a link.
  const text = Deno.readTextFileSync(`${team.repo}/c2c.toml`);
  Deno.writeTextFileSync(`${world.dir}/saved`, `\ufeff${text.replace(/^(?=\w+ =)/gm, "\t").replaceAll("\n", "\r\n")}`);
  await team.sh(`ln -sf '${world.dir}/saved' c2c.toml`);
  assert.deepEqual(await team.json(["team", "up", "--dry-run"]), plan);
}, NEEDS);

scenario("a mistake in the file is named with its line, and starts nothing", async (world) => {
  const team = await StandInTeam.make(world);
  const mistakes: [string, RegExp][] = [
    ["", /names no member/],
    ['# A team\nsetup = "unclosed\n', /c2c\.toml:2: /],
    [`merge = "yes"\n${member("ann")}`, /:1: `merge` must be "manual" or "auto"/],
    [member("ann") + member("bob", 'promt = "Hello"'), /:10: there is no setting "promt" here: did you mean prompt\?/],
    [member("ann", 'check = "make"'), /:5: .*move it above the first \[\[members\]\]/],
    [`${member("ann")}[[members]]\r\nclient = "pi"`, /:6: this member has no alias/],
    [member("ann") + member("ANN"), /:8: two members have the alias/],
    [member("ann", "", "vim"), /:4: cannot start "vim": choose .*claude/],
    [member("../up"), /:3: `alias` must be one word/],
    [member("ann", 'args = [\n"--a",\n3]'), /:7: `args` must hold text/],
    [member("ann", 'branch = "--force"'), /:5: `branch` is not the name of a branch/],
    ['[members.ann]\nclient = "pi"', /:1: `members` must be tables/],
    [`base = "trunk"\n${member("ann")}`, /no branch "trunk"/],
    [member("ann", "", "codex"), /ann needs Codex/],
    [`# ${"x".repeat(300_000)}`, /larger than 256 KiB/],
  ];
  for (const [text, reason] of mistakes) {
    team.writeConfig(text);
    assertRefused(await team.c2c(["team", "up", "--yes"]), reason);
  }
  assert.ok(!existsSync(`${world.home}/.local/share/c2c`));
}, NEEDS);

scenario("nothing in the file runs until the person has agreed to that very plan", async (world) => {
  const team = await StandInTeam.make(world), ran = `${world.dir}/ran`;
  const configure = (word: string) =>
    team.writeConfig(
      `merge = "auto"\ncheck = "true\\n\\u001b[2J"\nsetup = "echo ${word} >>${ran}; false"${member("ann")}`,
    );
  configure("one");
  const refused = await team.c2c(["team", "up"]);
  assertRefused(refused, /add --yes/);
  assert.match(refused.stderr, /folder trust: [^]*edit rights: [^]*c2c runs: true\\n␛\[2J\n[^]*code that agents wrote/);
  const tmux = new Tmux(world);
  const answer = async (key: string) => {
    const pane = await tmux.open([C2C, "team", "up"], { cwd: team.repo });
    await pane.waitFor("[y/N]");
    await pane.press(key, "Enter");
    await pane.waitForExit();
  };
  await answer("n");
  assert.ok(!existsSync(ran));

  await answer("y");
  const again = await team.c2c(["team", "up"]);
  configure("two");

  assert.match(again.stdout, /ann: NOT started: `setup` failed/);
  assertRefused(await team.c2c(["team", "up"]), /add --yes/);
  assertRefused(await team.c2c(["team", "merge", "ann"]), /add --yes/);
  assert.equal(Deno.readTextFileSync(ran), "one\none\n");
  assert.deepEqual(team.runs("ann"), []);
}, NEEDS);
