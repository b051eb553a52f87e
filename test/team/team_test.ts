// Takes about 25 s on 0.6 cores.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { until } from "../support/world.ts";
import { member, NEEDS, StandInTeam } from "./stage.ts";

const HARD = "$(touch made) `touch made` '\"#{pane_id} \\;";

scenario("a team starts, is completed when run again, merges by hand, and keeps unmerged work", async (world) => {
  const team = await StandInTeam.make(world, "my app#1.0");
  await team.sh("echo secret >env.local; echo env.local >.worktreeinclude; tmux new-session -d -s mine 'sleep 600'");
  const members = member("lead", "worktree = false") +
    member("ann", `role = "builder"\nprompt = ${JSON.stringify(HARD)}\nargs = ["a;"]`) +
    member("bob");
  team.writeConfig(
    `setup = "cat env.local >>ready.local; pwd >made-by-setup"\ncheck = "test -e ready.local && ! grep bad a"\n${members}`,
  );

  const up = await team.json(["team", "up", "--yes"], { env: { API_KEY: HARD } });

  assertShape(up, { ok: true, members: [{ state: "started" }, { state: "started" }, { state: "started" }] });
  const [{ args, env, cwd }] = team.runs("ann");
  assert.ok(args.includes("a;") && args.some((arg) => arg.includes("You are ann, a builder") && arg.includes(HARD)));
  assert.equal(env.API_KEY, HARD);
  assert.equal(
    await team.sh("git branch --show-current; cat ready.local; ls", cwd),
    "c2c/ann\nsecret\na\nenv.local\nmade-by-setup\nready.local",
  );
  assert.equal(team.runs("lead")[0].cwd, Deno.realPathSync(team.repo));

  Deno.kill((await team.instance("ann")).client_pid, "SIGKILL");
  await until("ann to stop", async () => (await team.member("ann")).status === "stopped");
  await team.ok(["send", "--as", "ci", "ann", "while you were away"]);
  assertShape((await team.json(["team", "up"])).members, [{ state: "running" }, { state: "started" }, {
    state: "running",
  }]);
  await team.hears("ann", "while you were away");
  assert.equal(
    await team.sh(`cat ready.local; tmux list-windows -t ${up.tmux_session} | wc -l | tr -d ' '`, cwd),
    "secret\n4",
  );

  await team.as("ann", "echo bad >>a");
  await team.as("bob", "echo bob >>a");
  assertRefused(await team.c2c(["team", "merge", "ann"]), /check fails[^]*bad/);
  assertRefused(await team.c2c(["team", "merge", "lead"]), /choose ann, bob/);
  await team.as("ann", "git checkout -q a; echo ann >>a");
  await team.sh("echo mine >>.gitignore");
  assertShape(await team.json(["team", "merge", "ANN", "-m", "Ann's line"]), {
    state: "merged",
    checked: true,
    files: ["a"],
  });
  assertRefused(await team.c2c(["team", "merge", "bob"]), /conflict in a\./);
  assert.equal(await team.sh("git log -1 --format=%s; tail -1 a; tail -1 .gitignore"), "Ann's line\nann\nmine");
  assertShape(await team.json(["team"]), [{ activity: String }, { unmerged_files: [] }, { unmerged_files: ["a"] }]);

  team.writeConfig("broken");
  const down = await team.json(["team", "down", "--remove"]);
  assertShape(down.members, [{ was_running: true }, { removed: true }, { unmerged: String, branch: "c2c/bob" }]);
  assert.equal(await team.as("bob", "tail -1 a; tmux list-sessions -F '#S'"), "bob\nmine");
  assert.deepEqual(await team.json(["instances"]), []);
  assertRefused(await team.c2c(["team", "down", "--force"]), /needs --remove/, 2);
  await team.ok(["team", "down", "--remove", "--force"]);
  assert.equal(await team.sh("git branch"), "* main");
  assert.ok(!existsSync(team.runs("bob")[0].cwd));
}, NEEDS);

scenario(
  "a member that ends, or waits at a dialog, is reported with its screen, and the others start",
  async (world) => {
    const team = await StandInTeam.make(world);
    team.writeConfig(member("ann", 'args = ["--crash"]') + member("bob"));
    const first = await team.c2c(["team", "up", "--yes"]);
    assert.equal(first.code, 1);
    assert.match(first.stdout, /ann: NOT started[^]*No such option[^]*bob: started, and woken/);

    team.writeConfig(member("ann", 'args = ["--ask"]') + member("bob", 'model = "other"'));
    const second = await team.c2c(["team", "up", "--yes", "--timeout", "1s"]);

    assert.equal(second.code, 1);
    assert.match(second.stdout, /ann: started, but NOT seen to wake[^]*bob: running already/);
    assert.match(second.stderr, /bob still runs as it was started/);
  },
  NEEDS,
);

scenario(
  "with auto, finished work is checked and merged, a failure goes back, and half-done work is not",
  async (world) => {
    const team = await StandInTeam.make(world);
    team.writeConfig(`merge = "auto"\ncheck = "! grep bad a"${member("ann")}${member("bob", "todos = false")}`);
    await team.ok(["team", "up", "--yes"]);
    const add = async (...words: string[]) =>
      (await team.as("bob", `c2c todo add --json ${words.join(" ")}`).then(JSON.parse)).message_id;
    const first = await add("First"), second = await add("Second", "--after", first, "--for", "bob");

    await team.hears("ann", "First");
    await team.as("ann", `echo bad >>a; c2c todo done ${first} Done`);
    await team.hears("ann", /check fails[^]*bad/);
    assert.equal(await team.sh("git log --format=%s; echo mine >>a"), "Files\nStart");
    await team.as("ann", `git checkout -q a; echo good >>a; c2c todo done ${first} Fixed`);
    await until(
      "the person to be told",
      async () => /uncommitted edits to a/.test((await team.ok(["log", "--json"])).stdout),
    );
    await team.sh("git checkout -q a");
    await team.hears("bob", "Second");
    assert.equal(await team.as("bob", "tail -1 a; git log -1 --format=%s main"), "good\nFirst");
    await team.as("bob", `c2c todo done ${second} Read`);

    const third = await add("Third");
    await team.hears("ann", "Third");
    await team.as("ann", `echo half >half; c2c todo drop ${third}`);
    const fourth = await add("Fourth");
    await team.hears("ann", "Fourth");
    await team.as("ann", `echo whole >whole; c2c todo done ${fourth} Done`);
    await until("the merge", () => existsSync(`${team.repo}/whole`));
    assert.equal(await team.sh("git ls-tree --name-only main; git show c2c/ann:half"), ".gitignore\na\nwhole\nhalf");
  },
  NEEDS,
);
