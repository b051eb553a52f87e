// Takes about 30 s on 0.9 cores.
import assert from "node:assert/strict";
import { allCommands } from "../../src/cli/help.ts";
import { COMMAND_FILES } from "../../src/cli/table.ts";
import { needs } from "../rig/needs.ts";
import { scenario } from "../support/checks.ts";
import { checkExamples, parse } from "./examples.ts";
import { examplesIn, PAGES } from "./manual.ts";
import { matchOutput } from "./output.ts";
import { stageFor } from "./stages.ts";

/** These need a real client at a terminal, or build c2c. The tests of their own subject run them. */
const RUN_ELSEWHERE =
  /^(npx |deno task |claude\b|tmux |c2c (start|new|resume|stop|restart|spawn|ping|approval-reply|team (init|up|merge)|mission (watch|resolve))\b)/;

for (const page of PAGES.keys()) {
  if (!examplesIn(page).some(({ line }) => line.includes("c2c "))) continue;
  scenario(`the examples in ${page} work`, async (world) => {
    const stage = await stageFor(page, world);
    await checkExamples(page, world, {
      ...stage,
      place: (line) => RUN_ELSEWHERE.test(line) ? undefined : stage.place(line),
    });
  }, needs("git", "ps", "openssl", "tmux", ...page.endsWith("/codex.md") ? ["codex", "node"] as const : []));
}

Deno.test("shown output may differ from the real one only in ids, times and spacing", () => {
  const shown = "ok -> claude-fox  just now\nid 67831812\n…\ndone";

  const names = matchOutput(shown, "ok -> claude-wren    3s ago\nid 5f3a91c2\nmore\nlines\ndone\n");

  assert.deepEqual(names, new Map([["claude-fox", "claude-wren"], ["67831812", "5f3a91c2"]]));
  for (const printed of [shown.replace("ok", "no"), shown.replace("id 67831812", "id"), `${shown}\nnote: more`]) {
    assert.equal(matchOutput(shown, printed), undefined);
  }
});

scenario("every example in --help parses", async (world) => {
  const examples = Object.values(await allCommands({ files: COMMAND_FILES })).flatMap(({ examples = [] }) => examples);
  const simple = examples.filter((line) => /^c2c [^|>$&]*$/.test(line));
  assert.ok(simple.length > 40);
  for (const line of simple) await parse(world, line);
});
