// One table of turns, played once by Claude Code's hooks and once by a harness on `attach`.
import assert from "node:assert/strict";
import { Harness } from "../attach/harness.ts";
import { Hooked } from "../claude/hooked.ts";
import { envelopesIn } from "../support/envelopes.ts";
import { Peer } from "../support/peer.ts";
import { World } from "../support/world.ts";

type Action = "prompt" | "tool" | "stop" | "fail" | "restart";
/** Reports an event as its client would, and gives the text for the model. */
type Driver = Record<Action, () => Promise<string>> & { alias: string };

const DRIVERS: Record<string, (world: World, id: string) => Promise<Driver>> = {
  async hooks(world, sessionId) {
    const session = await Hooked.start(world, { sessionId });
    return {
      alias: session.alias,
      prompt: () => session.prompt(),
      tool: () => session.fire("PostToolBatch"),
      stop: () => session.fire("Stop"),
      fail: () => session.fire("StopFailure", { error: "rate_limit" }),
      restart: () =>
        Object.assign(session, { sessionId: crypto.randomUUID() }).fire("SessionStart", { source: "clear" }),
    };
  },
  async attach(world, alias) {
    const harness = await Harness.start(world, alias);
    let held: string[] = [];
    const ask = async (method: string, params?: object) => {
      const { ids = [], text = "" } = await harness.ask(method, params);
      held = ids;
      return text;
    };
    const afterSettling = (method: string) => async () => (await ask("settle", { ids: held }), ask(method));
    return {
      alias,
      prompt: () => ask("turn", { origin: "person" }),
      tool: afterSettling("take"),
      stop: afterSettling("idle"),
      fail: () => ask("fail", { code: 429, keeps_text: true }),
      restart: () => ask("start", { session_id: `${alias}-session` }),
    };
  },
};

/**
 * Each step is `mail`, `note` or an action, and then what must follow: the bodies that the model is given (a repeat
 * ends in *), the activity in `list`, and the state of the latest message.
 */
const SEQUENCES: Record<string, [step: string, given: string, activity: string, state: string][]> = {
  "mail goes with a prompt, and a stop settles it": [
    ["mail a", "", "idle", "stored"],
    ["prompt", "a", "busy", "handed"],
    ["stop", "", "idle", "seen"],
  ],
  "mail joins a turn after a tool, and the next tool settles it": [
    ["prompt", "", "busy", ""],
    ["mail a", "", "busy", "stored"],
    ["tool", "a", "busy", "handed"],
    ["tool", "", "busy", "seen"],
  ],
  "a note waits for the next turn": [
    ["prompt", "", "busy", ""],
    ["note a", "", "busy", "stored"],
    ["tool", "", "busy", "stored"],
    ["stop", "", "idle", "stored"],
    ["prompt", "a", "busy", "handed"],
  ],
  "a tool shows that a turn runs, though its prompt went unreported": [
    ["mail a", "", "idle", "stored"],
    ["tool", "a", "busy", "handed"],
  ],
  "a start takes back what was handed over": [
    ["mail a", "", "idle", "stored"],
    ["prompt", "a", "busy", "handed"],
    ["restart", "", "idle", "stored"],
    ["prompt", "a*", "busy", "handed"],
  ],
  "a failed turn settles nothing, and its text is not sent twice": [
    ["mail a", "", "idle", "stored"],
    ["prompt", "a", "busy", "handed"],
    ["fail", "", "failing", "stored"],
    ["mail b", "", "failing", "stored"],
    ["prompt", "b", "busy", "handed"],
    ["stop", "", "idle", "seen"],
  ],
  "a new context gets the text of a failed turn's mail again": [
    ["mail a", "", "idle", "stored"],
    ["prompt", "a", "busy", "handed"],
    ["fail", "", "failing", "stored"],
    ["restart", "", "idle", "stored"],
    ["prompt", "a*", "busy", "handed"],
  ],
};

for (const [road, start] of Object.entries(DRIVERS)) {
  Deno.test(`turns reported by ${road}`, async (t) => {
    await using world = new World();
    const ann = await Peer.register(world, "ann");
    for (const [at, [name, steps]] of Object.entries(SEQUENCES).entries()) {
      await t.step(name, async () => {
        const driver = await start(world, `bob${at}`);
        let latest = "";
        for (const [step, ...expected] of steps) {
          const [action, body] = step.split(" ");
          if (body) latest = (await ann.send(driver.alias, body, ...action === "note" ? ["--note"] : [])).message_id;
          const given = envelopesIn(body ? "" : await driver[action as Action]());
          const [rows, trace] = await Promise.all([ann.json(["list"]), latest && ann.json(["trace", latest])]);
          const actual = [
            given.map(({ body, attributes }) => body + (attributes.repeat ? "*" : "")).join(),
            rows.find(({ alias }) => alias === driver.alias).activity,
            trace && trace.copies[0].state,
          ];
          assert.deepEqual(actual, expected, step);
        }
      });
    }
  });
}
