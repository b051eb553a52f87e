// Takes about 80 s on 0.3 cores.
import assert from "node:assert/strict";
import { scenario } from "../support/checks.ts";
import { answerTo, bodiesIn, envelopesIn } from "../support/envelopes.ts";
import { until } from "../support/world.ts";
import { REAL, setUp } from "./stage.ts";

scenario("twenty quick exchanges stall on neither Claude Code's wake limit nor c2c's", async (world) => {
  const { tester, start } = await setUp(world);
  const volley = ({ fresh }) => {
    const [mail] = envelopesIn(fresh);
    if (!mail) return "Sent";
    const count = Number(mail.body) + 1;
    return count > 40 ? "Rally over" : answerTo(mail, `${count}`);
  };
  const left = await start({ script: volley });
  const right = await start({
    script: (request) => request.fresh.includes("Serve") ? { shell: `c2c send ${left.alias} 1` } : volley(request),
  });

  await right.submit("Serve");

  for (let count = 10; count <= 40; count += 10) await right.model.waitFor(`\n${count}\n</c2c>`);
  await right.waitFor("Rally over");
  const seen = [left, right].flatMap(({ model }) => model.requests.flatMap(({ fresh }) => bodiesIn(fresh))).map(Number);
  assert.deepEqual(seen.sort((a, b) => a - b), Array.from({ length: 40 }, (_, index) => index + 1));

  // Each of these finds the session idle, so each needs a wake of its own.
  left.model.script = ({ fresh }) => `Got ${bodiesIn(fresh)}.`;
  for (let count = 1; count <= 12; count++) {
    const { message_id } = await tester.send(left.alias, `ping ${count}`);
    await until("the turn to end", async () => (await tester.json(["trace", message_id])).copies[0].state === "seen");
  }
  await left.waitFor("Got ping 12.");
}, REAL);
