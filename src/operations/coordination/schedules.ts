import { requireReachable } from "../../delivery/dispatch.ts";
import { requireSender } from "../../delivery/registration.ts";
import { runTimers } from "../../delivery/timers.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { LATEST_TIME, localZone } from "../../platform/time_zone.ts";
import { encodeBody, MAX_BODY_BYTES, oversizeBody } from "../../store/bodies.ts";
import { ring } from "../../store/doorbell.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { deleteSchedule, saveSchedule, type Schedule, schedulesOf } from "../../store/schedules.ts";
import { now } from "../../store/store.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { parseFutureMoment, parseZone } from "../../util/moment.ts";
import { parseAlias, quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, present, text } from "../fields.ts";
import { lookUp } from "../mail/recipient.ts";
import { type Call, operation } from "../operation.ts";

/** A schedule as JSON. */
export interface ScheduleRow {
  schedule_id: string;
  from_peer: string;
  to_peer: string;
  kind: Schedule["kind"];
  text: string;
  enabled: boolean;
  only_when_idle: boolean;
  /** The next slot, in ISO 8601. */
  fire_at?: string;
  name?: string;
  cron?: string;
  tz?: string;
  interval_s?: number;
  /** Only when it is made: its recipient is not running. */
  warning?: string;
}

const MAX_SCHEDULES = 100;
const SCHEDULE_ID = text("A schedule's id or name");
const BLANK = {
  enabled: 1,
  isSuspended: 0,
  name: null,
  cron: null,
  timeZone: null,
  everySeconds: null,
  onlyWhenIdle: 0,
  lastMessageId: null,
} as const;

// The library loads only when a schedule is made, so that it does not weigh on every MCP server and plugin.
const slots = (): Promise<typeof import("../../coordination/slots.ts")> => import("../../coordination/slots.ts");

/** Sends mail later, once or by a cron expression. */
export const scheduleCreate = operation({
  name: "schedule_create",
  description: "Send a message or an ask later, once or repeatedly, to a peer or to yourself.",
  tool: "needsApproval", // Its wakes are outside the wake budget.
  input: v.object({
    to_peer: optionalText("The recipient's alias; left out, yourself"),
    text: text("The message"),
    fire_at: optionalText("Once: a delay such as 10m, or an ISO time"),
    cron: optionalText("Repeatedly: five fields, such as 0 9 * * 1-5"),
    tz: optionalText("The zone, such as Europe/Berlin; by default this machine's"),
    kind: v.optional(
      v.pipe(v.picklist(["notify", "ask", "note"]), v.description("An ask stays open until answered")),
      "notify",
    ),
  }),
  async run(call, { to_peer, text, fire_at, cron, tz, kind }): Promise<ScheduleRow> {
    if ((fire_at === undefined) === (cron === undefined)) {
      throw new BadCombination("Give a time or a cron expression, and not both");
    }
    const named = tz === undefined ? undefined : parseZone(tz), zone = (): string => named ?? localZone();
    // Stored by name, since whichever process fires it may have another TZ.
    const timeZone = cron === undefined ? null : zone();
    const dueAt = cron === undefined
      ? parseFutureMoment(fire_at!, zone)
      : (await slots()).firstCronSlot(cron.trim(), { timeZone: timeZone!, time: now() });
    const owner = requireSender(call);
    const target = to_peer === undefined ? owner : lookUp(call, owner, to_peer)();
    requireReachable(call.store, { sender: owner, peer: target });
    if (!target.listed) {
      throw new UserError(
        `Cannot schedule mail for ${target.alias}: pair with its machine first, by \`c2c relay pair\``,
      );
    }
    const fields = { ownerId: owner.id, targetId: target.id, kind, text, dueAt, cron: cron?.trim() ?? null, timeZone };
    const row = save(call, { ...BLANK, id: newId(), ...fields });
    if (livenessOf(call, target, { quick: true }) !== "dead") return row;
    const warning = `${target.alias} is offline; what is sent waits until it starts again`;
    call.note(`warning: ${warning}`);
    return { ...row, warning };
  },
});

/** Sets a named reminder that repeats at an interval, as upstream's `schedule set` does. */
export const scheduleSet = operation({
  name: "schedule_set",
  description: "Remind yourself at an interval, replacing the schedule of the same name.",
  input: v.object({
    name: text("Its name"),
    interval: optionalText("How often, such as 15m"),
    align: optionalText("In place of interval: @1h+7m is seven minutes past each hour"),
    message: optionalText("The text; by default its name"),
    only_when_idle: v.optional(v.boolean(), true),
    disabled: flag("Keep it switched off"),
  }),
  async run(call, { name, interval, align, message, only_when_idle, disabled }): Promise<ScheduleRow> {
    const [, period, offset = "0"] = /^@([^+]+)(?:\+(.+))?$/.exec(align ?? "") ?? [];
    if (align !== undefined && !period) {
      throw new BadCombination(`Cannot align to ${quoted(align)}: write @1h or @1h+7m`);
    }
    const everySeconds = parseDuration(period ?? interval ?? "0");
    if (everySeconds < 1) throw new BadCombination("Give an interval of a second or more, such as --interval 15m");
    const owner = requireSender(call);
    const phase = { ...BLANK, everySeconds, dueAt: period ? parseDuration(offset) : now() };
    return save(call, {
      ...phase,
      id: schedulesOf(call.store, owner.id).find((old) => old.ownerId === owner.id && old.name === name)?.id ?? newId(),
      name: parseAlias(name),
      ownerId: owner.id,
      targetId: owner.id,
      kind: "notify",
      text: message ?? `Scheduled reminder: ${name}`,
      enabled: disabled ? 0 : 1,
      dueAt: (await slots()).slotAfter(phase, now())!,
      onlyWhenIdle: only_when_idle ? 1 : 0,
    });
  },
});

/** The caller's schedules. */
export const scheduleList = operation({
  name: "schedule_list",
  description: "The schedules that you made or that are aimed at you, soonest first.",
  tool: "preApproved",
  input: v.object({ all: flag("Everyone's") }),
  async run(call, { all }): Promise<ScheduleRow[]> {
    await runTimers(call.store);
    return schedulesOf(call.store, all ? undefined : requireSender(call).id).map((schedule) => rowOf(call, schedule));
  },
});

/** One schedule. */
export const scheduleShow = operation({
  name: "schedule_show",
  description: "One schedule.",
  input: v.object({ schedule_id: SCHEDULE_ID }),
  run: (call, { schedule_id }) => rowOf(call, requireSchedule(call, requireSender(call), schedule_id)),
});

/** Removes a schedule. */
export const scheduleDelete = operation({
  name: "schedule_delete",
  description: "Remove a schedule that you made or that is aimed at you.",
  tool: "preApproved",
  input: v.object({ schedule_id: SCHEDULE_ID }),
  run(call, { schedule_id }) {
    const schedule = requireSchedule(call, requireSender(call), schedule_id);
    deleteSchedule(call.store, schedule);
    call.store.tryToEmptyLog();
    return { ok: true, schedule_id: schedule.id, deleted: true };
  },
});

/** Switches a repeating schedule on or off. */
export const scheduleSwitch = operation({
  name: "schedule_switch",
  description: "Switch a repeating schedule on or off.",
  input: v.object({ schedule_id: SCHEDULE_ID, on: v.boolean() }),
  async run(call, { schedule_id, on }): Promise<ScheduleRow> {
    const { slotAfter } = await slots();
    const caller = requireSender(call);
    return call.store.write(() => {
      const schedule = requireSchedule(call, caller, schedule_id);
      const next = slotAfter(schedule, now());
      if (next === undefined) throw new UserError(`${schedule.id} fires only once: remove it with \`c2c schedule rm\``);
      return save(call, {
        ...schedule,
        enabled: on ? 1 : 0,
        isSuspended: 0,
        dueAt: schedule.enabled ? schedule.dueAt : next,
      });
    });
  },
});

function save(call: Call, schedule: Schedule): ScheduleRow {
  const { store } = call;
  if (schedule.text === "") throw new BadCombination("The message is empty: give some text to send");
  if (encodeBody(schedule.text).length > MAX_BODY_BYTES) throw oversizeBody();
  if (schedule.kind === "ask" && schedule.ownerId === schedule.targetId) {
    throw new UserError("You cannot hold your own ask: schedule a notice, or name another agent");
  }
  store.write(() => {
    saveSchedule(store, schedule);
    if (
      schedulesOf(store, schedule.ownerId).filter(({ ownerId }) => ownerId === schedule.ownerId).length > MAX_SCHEDULES
    ) {
      throw new UserError(
        `You have ${MAX_SCHEDULES} schedules, which is the limit: remove some with \`c2c schedule rm\``,
      );
    }
    ring(store, schedule.targetId); // The target's receiver must learn the due time.
  });
  return rowOf(call, schedule);
}

function requireSchedule({ store }: Call, caller: Peer, wanted: string): Schedule {
  const schedule = schedulesOf(store, caller.brokerKind === "person" ? undefined : caller.id)
    .find(({ id, name, ownerId }) => id === wanted || (name === wanted && ownerId === caller.id));
  if (schedule) return schedule;
  throw new UserError(`You have no schedule ${quoted(wanted)}: \`c2c schedule list\` shows yours`);
}

function rowOf({ store }: Call, schedule: Schedule): ScheduleRow {
  const { id, ownerId, targetId, kind, text, dueAt, name, cron, timeZone, everySeconds, onlyWhenIdle } = schedule;
  return {
    schedule_id: id,
    from_peer: peerById(store, ownerId).alias,
    to_peer: peerById(store, targetId).alias,
    kind,
    text,
    enabled: Boolean(schedule.enabled),
    only_when_idle: Boolean(onlyWhenIdle),
    ...present({
      fire_at: schedule.enabled ? new Date(Math.min(dueAt, LATEST_TIME) * 1000).toISOString() : null,
      name,
      cron,
      tz: timeZone,
      interval_s: everySeconds,
    }),
  };
}

function newId(): string {
  return `sched-${crypto.randomUUID().slice(0, 8)}`;
}
