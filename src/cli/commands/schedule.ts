import * as operations from "../../operations/coordination/schedules.ts";
import { perform } from "../../operations/operation.ts";
import { localTime } from "../../platform/time_zone.ts";
import { refuseLooseTimeOfDay, wordsOfTime } from "../../util/moment.ts";
import { type Command, command, type Invocation } from "../command.ts";
import { grid } from "../grid.ts";
import { columns, orElse } from "../render.ts";
import { STDIN_FLAG, textFrom, textOrStdin } from "../text_input.ts";
import { nameCell, timeCell } from "../views.ts";

const CREATE_FLAGS = {
  cron: { help: "WHEN is a cron expression" },
  tz: { value: "ZONE", help: "The zone of WHEN; by default this machine's" },
  ask: { help: "Send an ask, not a notice" },
  ...STDIN_FLAG,
} as const;

const create = command({
  summary: "Send mail later: WHEN is a delay such as 10m, or a time such as 2031-01-31 09:00",
  operands: "TO WHEN [MESSAGE...]",
  flags: CREATE_FLAGS,
  examples: [
    "c2c schedule create builder 10m 'Check the deploy'",
    "c2c schedule create lead --cron '0 9 * * 1-5' 'Stand-up'",
  ],
  run: (invocation) => createFor(invocation.operands.shift(), invocation),
});

const self = command({
  summary: "The same, to yourself",
  operands: "WHEN [MESSAGE...]",
  flags: CREATE_FLAGS,
  run: (invocation) => createFor(undefined, invocation),
});

const set = command({
  summary: "Remind yourself at an interval, replacing the schedule of that name",
  operands: "NAME",
  flags: {
    interval: { value: "DURATION", also: ["-i"], help: "How often" },
    align: { value: "@PERIOD+OFFSET", help: "By the clock: @1h+7m is seven minutes past each hour, in UTC" },
    message: { value: "TEXT", also: ["-m"], help: "The text, or - for standard input" },
    "only-when-idle": { help: "Skip a slot that finds you working (the default)" },
    "no-only-when-idle": { help: "Send it also then" },
    disabled: { help: "Keep it switched off" },
  },
  async run({ call, flags, operands, reply }) {
    const { interval, align, message, disabled } = flags;
    const input = {
      name: operands[0]!,
      interval,
      align,
      message: await textOrStdin(message),
      disabled,
      only_when_idle: !flags["no-only-when-idle"],
    };
    reply(await perform(call, operations.scheduleSet, input), (row) => lines([row]));
  },
});

const list = command({
  summary: "Show the schedules that you made or that are aimed at you",
  flags: { all: { also: ["-a"], help: "Everyone's" } },
  async run({ call, flags, reply }) {
    reply(
      await perform(call, operations.scheduleList, { all: flags.all }),
      (rows) => orElse(lines(rows), "(no schedules)"),
      view,
    );
  },
});

const show = command({
  summary: "Show one schedule",
  operands: "SCHEDULE",
  run: ({ call, operands, reply }) =>
    reply(perform(call, operations.scheduleShow, { schedule_id: operands[0]! }), (row) => lines([row])),
});

const remove = command({
  summary: "Remove a schedule, by its id or its name",
  operands: "SCHEDULE",
  run({ call, operands, reply }) {
    const result = perform(call, operations.scheduleDelete, { schedule_id: operands[0]! });
    reply(result, ({ schedule_id }) => `removed ${schedule_id}`);
  },
});

async function createFor(to_peer: string | undefined, invocation: Invocation<typeof CREATE_FLAGS>): Promise<void> {
  const { call, flags, operands, reply } = invocation;
  const beforeDashes = operands.slice(0, operands.length - ((flags as { "--"?: string[] })["--"]?.length ?? 0));
  const count = flags.cron ? 1 : wordsOfTime(beforeDashes);
  const when = operands.slice(0, count).join(" "), words = operands.slice(count);
  if (!flags.cron) refuseLooseTimeOfDay(when, beforeDashes.slice(count));
  const row = await perform(call, operations.scheduleCreate, {
    to_peer,
    text: await textFrom(flags, words),
    ...(flags.cron ? { cron: when } : { fire_at: when }),
    tz: flags.tz,
    kind: flags.ask ? "ask" : "notify",
  });
  reply(row, () => lines([row]));
}

function switchTo(on: boolean): Command {
  return command({
    summary: `Switch a repeating schedule ${on ? "on" : "off"}`,
    operands: "SCHEDULE",
    async run({ call, operands, reply }) {
      reply(await perform(call, operations.scheduleSwitch, { schedule_id: operands[0]!, on }), (row) => lines([row]));
    },
  });
}

function lines(rows: readonly operations.ScheduleRow[]): string[] {
  return columns(rows.map((row) => [
    row.name ?? row.schedule_id,
    `${row.kind} ${row.to_peer}`,
    row.fire_at ? localTime(Date.parse(row.fire_at) / 1000) : "off",
    rhythmOf(row),
    row.text.slice(0, 60),
  ]));
}

function view(rows: readonly operations.ScheduleRow[]): string[] {
  return grid(
    ["SCHEDULE", "SENDS", "NEXT", "REPEATS", "TEXT"],
    rows.map((row) => [
      nameCell(row.name ?? row.schedule_id),
      `${row.kind} ${row.to_peer}`,
      row.fire_at ? timeCell(Date.parse(row.fire_at) / 1000) : "off",
      rhythmOf(row),
      row.text,
    ]),
  );
}

function rhythmOf({ cron, interval_s }: operations.ScheduleRow): string {
  return cron ?? (interval_s ? `every ${interval_s}s` : "once");
}

export default {
  schedule: {
    ...list,
    summary: "Send mail later, once or repeatedly; alone, it lists your schedules",
    examples: create.examples,
  },
  "schedule create": create,
  "schedule self": self,
  "schedule set": set,
  "schedule list": list,
  "schedule show": show,
  "schedule rm": remove,
  "schedule enable": switchTo(true),
  "schedule disable": switchTo(false),
};
