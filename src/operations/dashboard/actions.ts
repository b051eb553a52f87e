import { livenessOf } from "../../identity/liveness.ts";
import { ring } from "../../store/doorbell.ts";
import { allBrokers } from "../../store/overview.ts";
import { listedPeers } from "../../store/peers.ts";
import { saveSchedule, type Schedule, schedulesOf } from "../../store/schedules.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import * as asks from "../coordination/asks.ts";
import { scheduleCreate, scheduleDelete } from "../coordination/schedules.ts";
import { sendAll } from "../mail/broadcast.ts";
import { ackInbox } from "../mail/inbox.ts";
import { MESSAGE_FIELDS } from "../mail/message_fields.ts";
import { reply, type ReplyReceipt, retractMessage } from "../mail/reply.ts";
import { type Receipt, send } from "../mail/send.ts";
import { type Call, operation, perform } from "../operation.ts";
import { pause, setDnd } from "../peers/guards.ts";
import { ping } from "../peers/ping.ts";
import { doneTodo, dropTodo, type TodoReceipt } from "../todos/closing.ts";
import { addTodo } from "../todos/queue.ts";
import { describeRow } from "../todos/rows.ts";
import { ID, requirePeer } from "./looks.ts";
import type { ActionResult } from "./views.ts";

// What the person does on the page. Each is a bus operation, aimed at the broker of the agent that they chose.

const PING_SECONDS = 30;

const UNDO_MS = 60_000;

/** What the person has written. `to` is sought first in the broker; without it, it is for everyone who runs there. */
const LETTER = {
  to: v.optional(v.string()),
  broker_id: v.optional(ID),
  content: v.string(),
  kind: v.picklist(["message", "note", "ask"]),
  key: MESSAGE_FIELDS.key,
};

const removedSchedules = new Map<string, Schedule>();

/** Sends, or asks, now. */
export const write = operation({
  name: "write",
  description: "Send a message, a note or an ask to one agent, or to every running agent of one repository.",
  input: v.object(LETTER),
  async run(outer, { to, broker_id, content, kind, key }): Promise<ActionResult> {
    const call = callFor(outer, { to, broker_id }), note = kind === "note";
    if (kind === "ask") {
      const aliases = recipientsOf(call, to);
      const { asks: receipts } = await perform(call, asks.ask, { peer_name: aliases.join(), query: content, key });
      return told(`Asked ${named(aliases)}`, receipts.find(({ wake }) => wake.expected === false) ?? receipts[0]!);
    }
    if (to === undefined) {
      const { sent_to } = perform(call, sendAll, { content, note, key, local: true });
      if (sent_to.length === 0) return { text: "Nobody is running there, so nobody got it", is_warning: true };
      return { text: `${note ? "Left a note for" : "Sent to"} ${named(sent_to)}` };
    }
    const receipt = perform(call, send, { to_alias: to, content, note, key });
    return note ? { text: `Left a note for ${to}` } : resultOf(receipt, "Sent to");
  },
});

/** Replies as `c2c reply` does: in the room of a post, and closing an ask that the person holds. */
export const replyTo = operation({
  name: "reply",
  description: "Reply to a message.",
  input: v.object({ message_id: v.string(), content: v.string(), note: v.boolean(), key: MESSAGE_FIELDS.key }),
  async run(call, { message_id: id, ...fields }): Promise<ActionResult> {
    const receipt = await perform(call, reply, { id, ...fields });
    return fields.note && "wake" in receipt ? { text: `Left a note for ${receipt.to}` } : resultOf(receipt, "Sent to");
  },
});

/** Sends, or asks, later. Each recipient gets a schedule of its own: all of them do, or none. */
export const schedule = operation({
  name: "schedule",
  description: "Send a message, a note or an ask later, once or repeatedly.",
  input: v.object({ ...LETTER, when: v.pipe(v.string(), v.trim()) }),
  async run(outer, { to, broker_id, content, kind, when }): Promise<ActionResult> {
    const call = callFor(outer, { to, broker_id }), aliases = recipientsOf(call, to), made: string[] = [];
    const time = when.startsWith("@") || when.split(/\s+/).length >= 5 ? { cron: when } : { fire_at: when };
    const fields = { ...time, text: content, kind: kind === "message" ? "notify" as const : kind };
    try {
      for (const to_peer of aliases) {
        made.push((await perform(call, scheduleCreate, { ...fields, to_peer })).schedule_id);
      }
    } catch (error) {
      for (const schedule_id of made) perform(call, scheduleDelete, { schedule_id });
      throw error;
    }
    return { text: `Scheduled for ${named(aliases)}` };
  },
});

/** Removes a schedule. For a minute, {@link reschedule} can put it back. */
export const unschedule = operation({
  name: "unschedule",
  description: "Remove a schedule.",
  input: v.object({ schedule_id: v.string() }),
  run(call, input): ActionResult {
    const before = schedulesOf(call.store), { schedule_id } = perform(call, scheduleDelete, input);
    removedSchedules.set(schedule_id, before.find(({ id }) => id === schedule_id)!);
    setTimeout(() => removedSchedules.delete(schedule_id), UNDO_MS);
    return { text: "Removed the schedule", undo: { name: "reschedule", input: { schedule_id } } };
  },
});

/** Undoes {@link unschedule}. */
export const reschedule = operation({
  name: "reschedule",
  description: "Put back a schedule that has just been removed.",
  input: v.object({ schedule_id: v.string() }),
  run({ store }, { schedule_id }): ActionResult {
    const removed = removedSchedules.get(schedule_id);
    if (!removed) throw new UserError("That schedule can no longer be put back: make it again");
    store.write(() => {
      saveSchedule(store, removed);
      ring(store, removed.targetId);
    });
    removedSchedules.delete(schedule_id);
    return { text: "Put the schedule back" };
  },
});

/** Closes an ask, whoever holds it. */
export const answer = operation({
  name: "answer",
  description: "Answer or decline an ask.",
  input: v.object({ message_id: v.string(), content: v.string(), declines: v.boolean() }),
  async run(call, { message_id: correlation_id, content, declines }): Promise<ActionResult> {
    return declines
      ? resultOf(perform(call, asks.decline, { correlation_id, reason: content }), "Declined, and told")
      : resultOf(await perform(call, asks.ack, { correlation_id, message: content }), "Answered");
  },
});

/** Gives an ask to another agent. */
export const delegate = operation({
  name: "delegate",
  description: "Give an open ask to another agent.",
  input: v.object({ message_id: v.string(), to: v.string(), broker_id: v.optional(ID) }),
  async run(call, { message_id: correlation_id, to, broker_id }): Promise<ActionResult> {
    const receipt = await perform(inBroker(call, broker_id), asks.delegate, { correlation_id, peer_name: to });
    return "wake" in receipt ? told(`The ask is now with ${to}`, receipt) : { text: `It is now with ${to}` };
  },
});

/** Takes back something that the person has sent. */
export const retract = operation({
  name: "retract",
  description: "Take back a message or an ask of the person's.",
  input: v.object({ message_id: v.string() }),
  run(call, { message_id: id }): ActionResult {
    perform(call, retractMessage, { id });
    return { text: "Retracted" };
  },
});

/** Queues a to-do. */
export const queueTodo = operation({
  name: "add_todo",
  description: "Add a to-do to one repository's queue.",
  input: v.object({
    broker_id: ID,
    content: v.string(),
    after: v.array(v.string()),
    for: v.optional(v.string()),
    key: MESSAGE_FIELDS.key,
  }),
  async run(call, { broker_id, ...todo }): Promise<ActionResult> {
    return { text: `The to-do is ${describeRow(await perform(inBroker(call, broker_id), addTodo, todo))}` };
  },
});

/** Moves a to-do along. */
export const changeTodo = operation({
  name: "change_todo",
  description: "Finish a to-do, queue it again or cancel it.",
  input: v.object({ message_id: v.string(), change: v.picklist(["done", "drop", "retract"]) }),
  async run(call, { message_id: id, change }): Promise<ActionResult> {
    if (change === "done") return { text: (await perform(call, doneTodo, { id })).summary };
    if (change === "drop") return { text: perform(call, dropTodo, { id }).summary };
    perform(call, retractMessage, { id });
    return { text: "Cancelled the to-do" };
  },
});

/** Settles some of the person's mail. */
export const markRead = operation({
  name: "mark_read",
  description: "Mark mail to the person as read.",
  input: v.object({ message_ids: v.array(v.string()) }),
  run(call, input): ActionResult {
    const [kept] = perform(call, ackInbox, input).kept ?? [];
    return kept ? { text: `Kept one unread, since ${kept.reason}`, is_warning: true } : { text: "Marked as read" };
  },
});

/** Proves that mail wakes an agent. */
export const pingAgent = operation({
  name: "ping",
  description: "Wake an idle agent with a test message.",
  input: v.object({ peer_id: ID }),
  async run(call, { peer_id }): Promise<ActionResult> {
    const { alias, brokerId } = requirePeer(call.store, peer_id);
    const { ok, steps, reason } = await perform(inBroker(call, brokerId), ping, { alias, timeout: PING_SECONDS });
    if (!ok) return { text: `No wake: ${reason}`, is_warning: true };
    return { text: `${alias} woke: ${steps.map(({ step, ms }) => `${step} after ${ms} ms`).join(", ")}` };
  },
});

/** Turns an agent's do-not-disturb on or off. */
export const dnd = operation({
  name: "dnd",
  description: "Hold back one agent's mail, or let it through again.",
  input: v.object({ peer_id: ID, on: v.boolean() }),
  run(call, { peer_id, on }): ActionResult {
    const { id, alias } = requirePeer(call.store, peer_id);
    perform(call.fork({ peerId: id }), setDnd, { on });
    return { text: `Do-not-disturb is ${on ? "on" : "off"} for ${alias}` };
  },
});

/** Pauses or resumes the machine. */
export const pauseAll = operation({
  name: "pause_all",
  description: "Hold back the mail of every agent, or let it through again.",
  input: v.object({ on: v.boolean() }),
  run(call, { on }): ActionResult {
    perform(call, pause, { on, all: true });
    if (on) return { text: "Paused: mail is stored, and wakes nobody" };
    const isAnyPaused = allBrokers(call.store).some(({ paused }) => paused);
    return { text: `Resumed: mail wakes agents again${isAnyPaused ? ", except where a repository is paused" : ""}` };
  },
});

/** Pauses or resumes one repository. */
export const pauseOne = operation({
  name: "pause",
  description: "Hold back the mail of one repository's agents, or let it through again.",
  input: v.object({ broker_id: ID, on: v.boolean() }),
  run(call, { broker_id, on }): ActionResult {
    const { machine } = perform(inBroker(call, broker_id), pause, { on });
    if (on) return { text: "Paused the repository: its mail is stored, and wakes nobody" };
    return { text: `Resumed the repository${machine ? ", but the whole machine is still paused" : ""}` };
  },
});

function callFor(call: Call, { to, broker_id }: { to?: string; broker_id?: number }): Call {
  if (to !== undefined || broker_id !== undefined) return inBroker(call, broker_id);
  throw new UserError("The recipient is missing: name an agent or a repository");
}

function recipientsOf(call: Call, alias: string | undefined): string[] {
  if (alias !== undefined) return [alias];
  const running = listedPeers(call.store, "unended", call.broker.id).filter((peer) =>
    livenessOf(call, peer) !== "dead"
  );
  if (running.length > 0) return running.map(({ alias }) => alias);
  throw new UserError("Nobody is running there any more: choose another recipient");
}

function named(aliases: readonly string[]): string {
  return aliases.length === 1 ? aliases[0]! : `${aliases.length} agents`;
}

function resultOf(receipt: ReplyReceipt | TodoReceipt, verb: string): ActionResult {
  if ("summary" in receipt) return { text: receipt.summary };
  return "room" in receipt ? { text: `Posted in #${receipt.room}` } : told(`${verb} ${receipt.to}`, receipt);
}

function inBroker(call: Call, id: number | undefined): Call {
  if (id === undefined) return call;
  const broker = allBrokers(call.store).find((broker) => broker.id === id);
  if (broker) return call.fork({ root: broker.root });
  throw new UserError(`There is no broker ${id}: reload the page`);
}

function told(text: string, { wake }: Pick<Receipt, "wake">): ActionResult {
  return wake.expected === false ? { text: `${text}, but no wake: ${wake.reason}`, is_warning: true } : { text };
}
