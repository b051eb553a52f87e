import assert from "node:assert/strict";
import { Tmux } from "../rig/tmux.ts";
import { lines } from "../support/lines.ts";
import { C2C, type World } from "../support/world.ts";
import { examplesIn } from "./manual.ts";
import { matchOutput } from "./output.ts";

/** These go on until they are stopped, so the first line that they print is enough. */
const ENDLESS = /^c2c (dashboard|log --follow|relay serve)/;

/** At a terminal, `relay pair` waits for the next example. */
const ENDED_OR_WAITING = /\[exit \d+\]|^Waiting for it\..*good\./m;

/** The home folder of the manual's reader. */
const SHOWN_HOME = "/home/ann";

/** Where a page's examples run. */
export interface Stage {
  /** Gives the shell for a line, and the line with its placeholders filled in; or nothing, to have it only parsed. */
  place(line: string): Promise<Placed> | Placed;
  /** Puts the page's placeholders back into what a line printed. */
  asShown?(printed: string): string;
  /** Hears what each line printed. */
  heard?(line: string, printed: string): void;
}

type Placed = [Shell, string] | undefined;

export interface Shell {
  world: World;
  env?: Record<string, string>;
  cwd?: string;
  /** The server whose pane is the person's terminal. Without one, the command prints into a pipe. */
  tmux?: Tmux;
}

/** The person's shell, at a terminal. */
export function terminal(world: World, cwd = world.home): Shell {
  return { world, cwd, tmux: new Tmux(world), env: { TERM: "tmux-256color" } };
}

async function outcome({ world, env, cwd, tmux }: Shell, line: string): Promise<{ code: number; printed: string }> {
  if (ENDLESS.test(line)) {
    const { stdout, stderr } = world.spawn(["sh", "-c", `exec ${line}`], { env, cwd });
    const { value } = await lines(stdout).next();
    return { code: 0, printed: value ?? assert.fail(`${line}: ${await new Response(stderr).text()}`) };
  }
  if (!tmux) {
    const { code, stdout } = await world.run(["sh", "-c", `exec 2>&1\n${line}`], { env, cwd });
    return { code, printed: stdout };
  }
  const pane = await tmux.open(["sh", "-c", `${line}\necho "[exit $?]"; exec sleep 600`], { env, cwd });
  const [printed, code = "0"] = (await pane.waitFor(ENDED_OR_WAITING)).split(/\[exit (\d+)\]/);
  return { code: Number(code), printed };
}

/** Runs a line, which must succeed, and gives what it prints. */
export async function run(shell: Shell, line: string): Promise<string> {
  const { code, printed } = await outcome(shell, line);
  assert.equal(code, 0, `${line}: ${printed}`);
  return printed;
}

/** Runs a command line asking only for help, which still refuses an unknown command or option. */
export async function parse(world: World, line: string) {
  await run({ world }, line.replace(/ -- .*|$/, " --help"));
}

function withShownPaths(printed: string, { home }: World) {
  return printed.replaceAll(Deno.realPathSync(home), SHOWN_HOME).replaceAll(home, SHOWN_HOME)
    .replaceAll(C2C, `${SHOWN_HOME}/.local/bin/c2c`);
}

/** Runs a page's examples in order. Each must succeed, unless it is shown failing, and print what the page shows. */
export async function checkExamples(page: string, world: World, stage: Stage) {
  const realNames = new Map<string, string>(), mismatches: string[] = [];
  for (const example of examplesIn(page)) {
    const placed = await stage.place(realNames.entries().reduce((line, [a, b]) => line.replaceAll(a, b), example.line));
    if (!placed) {
      if (example.line.startsWith("c2c ")) await parse(world, example.line);
      continue;
    }
    // Nobody is there to answer its question.
    const [shell, line] = placed, { code, printed } = await outcome(shell, line.replace(/^c2c install$/, "$& --yes"));
    if (example.output !== undefined) {
      const output = withShownPaths(stage.asShown?.(printed) ?? printed, shell.world).trimEnd();
      const names = matchOutput(example.output, output);
      if (!names) mismatches.push(`$ ${example.line}\n${output}`);
      for (const [shown, real] of names ?? []) realNames.set(shown, real);
    }
    const isShownFailing = /^(error:|FAIL)/m.test(example.output ?? "");
    assert.equal(code !== 0, isShownFailing, [...mismatches, `${line} exited ${code}: ${printed}`].join("\n"));
    stage.heard?.(line, printed);
  }
  if (mismatches.length > 0) assert.fail(`${page} shows other output than this:\n${mismatches.join("\n")}`);
}
