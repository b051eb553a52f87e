import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { scenario } from "../support/checks.ts";
import { until, type World } from "../support/world.ts";
import { IDLE, StandIn, stateOf, untilGone } from "./stand_in.ts";

const TERMINAL = needs("tmux", "ps");

/** Types the command that starts a client into a shell with job control. */
async function startInShell(world: World, client: StandIn) {
  const pane = await new Tmux(world).open(["bash", "--norc", "-i"], { env: { PS1: "ready> " } });
  world.defer(() => pane.kill("SIGHUP"));
  const enter = async (line: string) => {
    await pane.type(line);
    await pane.press("Enter");
  };
  await pane.waitFor("ready>");
  await enter(client.command("-n", "rev").join(" "));
  return { pane, enter, ...await client.run(1) };
}

scenario("the client has the terminal: its keys, Ctrl-C once, Ctrl-Z, and suspending itself", async (world) => {
  const client = new StandIn(world, {
    before: `trap 'echo INT >>"$RUNS/got"' INT`,
    then: `while :; do read -r line || continue; [ "$line" = nap ] && kill -STOP $$; echo "heard $line"; done`,
  });
  const { pane, enter, pid } = await startInShell(world, client);
  const stops = (count: number) => pane.waitFor((screen) => screen.split("Stopped").length > count);
  const resume = async () => {
    await enter("fg");
    await until("the client to go on", async () => !(await stateOf(world, pid)).startsWith("T"));
  };

  await pane.press("C-c");
  await until("the interrupt", () => client.lines("got").length > 0);
  await enter("one");
  await pane.waitFor("heard one");
  await pane.press("C-z");
  await stops(1);
  await resume();
  await enter("nap");
  await stops(2);
  await resume();
  await pane.waitFor("heard nap");
  await enter("two");
  await pane.waitFor("heard two");

  assert.deepEqual(client.lines("got"), ["INT"]);
}, TERMINAL);

scenario("a restart finds the terminal as it was, and closing the terminal ends everything", async (world) => {
  const client = new StandIn(world, { before: 'stty -g >>"$RUNS/modes"; stty raw -echo' });
  const { pane } = await startInShell(world, client);

  await client.user.ok(["restart", "rev"]);

  const { pid } = await client.run(2);
  assert.equal(client.lines("modes")[1], client.lines("modes")[0]);
  const supervisor = (await client.instance("rev")).pid;
  await pane.kill("SIGHUP");
  await untilGone(world, pid, supervisor);
}, TERMINAL);

scenario("a killed client leaves a usable terminal, and one that quits leaves its last words", async (world) => {
  const modes = "\\033[?1049h\\033[?1003h\\033[?1006h\\033[?25l\\033[?1h";
  const client = new StandIn(world, {
    before: `stty -g >>"$RUNS/modes"; stty raw -echo; printf '${modes}drawn'`,
    then: `[ "$(wc -l <"$RUNS/pids")" = 1 ] && ${IDLE}; printf '\\033[?1049lfirst\\r\\nlast words\\r\\n'`,
  });
  const { pane, enter, pid } = await startInShell(world, client);
  await pane.waitFor("drawn");

  Deno.kill(pid, "SIGKILL");

  await pane.waitFor(/Starting[^]*ready>/);
  const flags = "#{alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}#{keypad_cursor_flag} #{cursor_flag}";
  await enter(`tmux display -p 'flags ${flags}'`);
  await pane.waitFor("flags 0000 1");
  await enter(client.command("-n", "rev").join(" "));
  await pane.waitFor(/first\nlast words\nready>/);
  assert.equal(client.lines("modes")[1], client.lines("modes")[0]);
}, TERMINAL);

scenario("stop ends an instance that is suspended", async (world) => {
  const client = new StandIn(world, { then: "read -r line" });
  const { pane, pid } = await startInShell(world, client);
  await pane.press("C-z");
  await pane.waitFor("Stopped");

  await client.user.ok(["stop", "rev", "--timeout", "1"]);

  await untilGone(world, pid);
  assert.equal((await client.instance("rev")).status, "stopped");
}, TERMINAL);

scenario("a bare install shows its plan at a terminal, and does it only on a yes", async (world) => {
  Deno.mkdirSync(join(world.home, ".claude"));
  const tmux = new Tmux(world);
  for (const [answer, outcome, files] of [["n", "Nothing was changed", 0], ["y", "as you always do", 2]] as const) {
    const pane = await tmux.open(["sh", "-c", "c2c install; exec sleep 600"]);
    assert.match(await pane.waitFor("[y/N]"), /would create .*settings\.json/);
    await pane.type(answer);
    await pane.press("Enter");
    await pane.waitFor(outcome);
    assert.equal([...Deno.readDirSync(join(world.home, ".claude"))].length, files);
  }
}, TERMINAL);
