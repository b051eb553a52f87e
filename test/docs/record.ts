// Takes about 20 s on 1 cores.
// `deno task record`: films the README's recording, and draws it with termtosvg.
import assert from "node:assert/strict";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Pane } from "../rig/tmux.ts";
import { scenario } from "../support/checks.ts";
import { PROJECT } from "./manual.ts";
import { LAST_WORDS, PROMPT, Review, REVIEW_NEEDS } from "./review.ts";

const RECORDING = join(PROJECT, "docs/recording.svg");
const COLUMNS = 54, ROWS = 26, MARGIN = 1, TITLE_ROWS = 1;
const FRAME_MS = 120;

/** One event of the asciicast format: seconds from the start, and what is written to the terminal. */
type Frame = [seconds: number, type: "o", text: string];

// A client shortens its folder to `~/shop` only if the home is not behind a link.
Deno.env.set("TMPDIR", Deno.realPathSync(Deno.env.get("TMPDIR") ?? "/tmp"));

/** Gives the text that draws these panes side by side, each under its title. */
async function snapshot(panes: Record<string, Pane>): Promise<string> {
  let text = "\x1b[?25l\x1b[0m\x1b[2J";
  for (const [index, [title, pane]] of Object.entries(panes).entries()) {
    const screen = await pane.tmux.run(["capture-pane", "-p", "-e", "-t", pane.id]);
    const rows = [`\x1b[0;7m ${title.padEnd(COLUMNS - 1)}\x1b[0m`, ...screen.split("\n").slice(0, ROWS)];
    text += rows.map((row, at) => `\x1b[${at + 1};${index * (COLUMNS + 2 * MARGIN) + MARGIN + 1}H${row}`).join("");
  }
  // Few fonts have these two signs.
  return text.replaceAll("⎿", "└").replaceAll("⏸", "‖");
}

/** Gives each change of the panes for as long as `action` runs. */
async function film(panes: Record<string, Pane>, action: () => Promise<void>): Promise<Frame[]> {
  const frames: Frame[] = [], start = performance.now();
  let isOver = false;
  const filming = async () => {
    while (!isOver) {
      const text = await snapshot(panes);
      if (text !== frames.at(-1)?.[2]) frames.push([frames.length && (performance.now() - start) / 1000, "o", text]);
      await sleep(FRAME_MS);
    }
  };
  await Promise.all([filming(), action().finally(() => isOver = true)]);
  return frames;
}

scenario("the README's recording", async (world) => {
  const review = await Review.prepare(world);
  assert.equal((await world.c2c(["install", "--yes"])).code, 0);
  await review.start();
  const { claude, codex } = review;
  for (const { id, tmux } of [claude, codex]) {
    await tmux.run(["resize-window", "-t", id, "-x", `${COLUMNS}`, "-y", `${ROWS}`]);
  }
  await sleep(2000);
  review.thinkingMs = 1200;

  const frames = await film({
    "Claude Code (scripted model)": claude,
    "Codex (scripted model), where nobody types": codex,
  }, async () => {
    await sleep(800);
    for (const word of PROMPT.split(/(?= )/)) await claude.type(word).then(() => sleep(200));
    await sleep(400);
    await claude.press("Enter");
    await claude.waitFor(LAST_WORDS);
    await review.idle();
    await sleep(500);
  });

  const shown = stripVTControlCharacters(frames.map(([, , text]) => text).join("\n"));
  for (const local of ["/tmp", PROJECT, hostname()]) assert.ok(!shown.includes(local), `The screen shows ${local}`);
  const cast = join(world.dir, "recording.cast");
  const header = { version: 2, width: 2 * (COLUMNS + 2 * MARGIN), height: ROWS + TITLE_ROWS };
  Deno.writeTextFileSync(cast, [header, ...frames].map((line) => JSON.stringify(line)).join("\n"));
  const options = ["--template", "base16_default_dark", "--loop-delay", "5000"];
  const { code, stderr } = await world.run(["sh", "-c", 'termtosvg render "$@"', "sh", cast, RECORDING, ...options]);
  assert.equal(code, 0, `Cannot draw the recording, which needs termtosvg (apt-get install termtosvg): ${stderr}`);
}, REVIEW_NEEDS);
