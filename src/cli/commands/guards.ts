import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/guards.ts";
import { localTime } from "../../platform/time_zone.ts";
import { now } from "../../store/store.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination, UsageError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import { command } from "../command.ts";
import { columns } from "../render.ts";

const GLOBAL_FLAG = { global: { also: ["-g"], help: "For all sessions, not only this one" } } as const;

const dnd = command({
  summary: "Hold this session's mail back until it polls",
  operands: "[on|off|status]",
  flags: { for: { value: "DURATION", help: "End it by itself after this long" } },
  examples: ["c2c dnd on --for 30m"],
  run({ call, flags, operands, reply }) {
    const on = parseSwitch(operands[0]);
    if (flags.for !== undefined && !on) throw new BadCombination("--for goes with `c2c dnd on`");
    const until_epoch = flags.for === undefined ? undefined : now() + parseDuration(flags.for);
    reply(
      on === undefined
        ? perform(call, operations.dndStatus, {})
        : perform(call, operations.setDnd, { on, until_epoch }),
      ({ dnd, dnd_until }) =>
        `do-not-disturb is ${dnd ? "on" : "off"}${dnd_until ? ` until ${localTime(dnd_until)}` : ""}`,
    );
  },
});

const pause = command({
  summary: "Hold back the mail of everyone in this repository",
  operands: "[on|off|status]",
  run({ call, operands, reply }) {
    const result = perform(call, operations.pause, { on: parseSwitch(operands[0]) });
    reply(result, ({ paused }) => paused ? "paused: mail is stored, and wakes nobody" : "not paused");
  },
});

const configGet = command({
  summary: "Show the wake settings",
  operands: "[KEY]",
  flags: GLOBAL_FLAG,
  run({ call, flags, operands: [key], reply }) {
    reply(perform(call, operations.configGet, { key, global: flags.global }), (settings) => {
      const rows = Object.entries(settings).map(([name, value]) => [name, String(value)]);
      return key === undefined ? columns(rows) : rows[0]![1]!;
    });
  },
});

const configSet = command({
  summary: "Change a wake setting",
  operands: "KEY VALUE",
  flags: GLOBAL_FLAG,
  examples: ["c2c config set wakeBudget 200 --global"],
  run({ call, flags, operands: [key, value], reply }) {
    const result = perform(call, operations.configSet, { key: key!, value: value!, global: flags.global });
    reply(result, ({ value }) => `${key} is ${value} for ${flags.global ? "all sessions" : "this session"}`);
  },
});

function parseSwitch(word: string = "status"): boolean | undefined {
  if (word === "status") return undefined;
  if (word === "on" || word === "off") return word === "on";
  throw new UsageError(`Cannot use ${quoted(word)} here: give on, off or status`);
}

export default {
  dnd,
  pause,
  config: {
    ...configGet,
    summary: "Show or change the wake settings",
    operands: undefined,
    examples: configSet.examples,
  },
  "config get": configGet,
  "config set": configSet,
};
