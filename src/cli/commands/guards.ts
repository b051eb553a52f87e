import { type Call, perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/guards.ts";
import { localTime } from "../../platform/time_zone.ts";
import { now } from "../../store/store.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination, UsageError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import { command } from "../command.ts";
import { columns } from "../render.ts";

const AGENT_FLAG = {
  agent: { value: "ALIAS", also: ["--alias"], help: "For this agent, from a shell that is no agent's" },
} as const;
const SCOPE_FLAGS = { ...AGENT_FLAG, global: { also: ["-g"], help: "For all sessions, not only this one" } } as const;

const dnd = command({
  summary: "Hold an agent's mail back until it polls",
  operands: "[on|off|status]",
  flags: { for: { value: "DURATION", help: "End it by itself after this long" }, ...AGENT_FLAG },
  examples: ["c2c dnd on --for 30m", "c2c dnd off --agent reviewer"],
  run({ call: outer, flags, operands, reply }) {
    const on = parseSwitch(operands[0]), call = operations.forAgent(outer, flags.agent);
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
  summary: "Hold back the mail of everyone in this repository, or on this machine",
  operands: "[on|off|status]",
  flags: {
    all: { also: ["-a"], help: "The switch for the whole machine, which leaves each repository's own as it is" },
  },
  examples: ["c2c pause on --all"],
  run({ call, flags: { all }, operands, reply }) {
    reply(perform(call, operations.pause, { on: parseSwitch(operands[0]), all }), ({ repository, machine }) => {
      if (machine) return "paused in every repository: mail is stored, and wakes nobody until `c2c pause off --all`";
      if (all && repository) return "this machine is not paused, but this repository is, until `c2c pause off`";
      if (repository) return "paused: mail is stored, and wakes nobody";
      return operands[0] ? "not paused" : `not paused: \`c2c pause on${all ? " --all" : ""}\` pauses`;
    });
  },
});

const configGet = command({
  summary: "Show the wake settings",
  operands: "[KEY]",
  flags: SCOPE_FLAGS,
  run({ call, flags, operands: [key], reply }) {
    reply(perform(scopeOf(call, flags), operations.configGet, { key, global: flags.global }), (settings) => {
      const rows = Object.entries(settings).map(([name, value]) => [name, String(value)]);
      return key === undefined ? columns(rows) : rows[0]![1]!;
    });
  },
});

const configSet = command({
  summary: "Change a wake setting",
  operands: "KEY VALUE",
  flags: SCOPE_FLAGS,
  examples: ["c2c config set wakeBudget 200 --global", "c2c config set autoWake true --agent lead"],
  run({ call, flags, operands: [key, value], reply }) {
    const result = perform(scopeOf(call, flags), operations.configSet, {
      key: key!,
      value: value!,
      global: flags.global,
    });
    reply(
      result,
      ({ value }) =>
        `${key} is ${value} for ${result.scope === "global" ? "all sessions" : flags.agent ?? "this session"}`,
    );
  },
});

function scopeOf(call: Call, { agent, global }: { agent?: string; global: boolean }): Call {
  if (agent !== undefined && global) throw new BadCombination("Give --agent or --global, and not both");
  return operations.forAgent(call, agent);
}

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
