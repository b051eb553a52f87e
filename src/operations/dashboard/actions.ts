import { allBrokers } from "../../store/overview.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import * as asks from "../coordination/asks.ts";
import { scheduleCreate, scheduleDelete } from "../coordination/schedules.ts";
import { sendAll } from "../mail/broadcast.ts";
import { ackInbox } from "../mail/inbox.ts";
import { retractMessage } from "../mail/reply.ts";
import { type Receipt, send } from "../mail/send.ts";
import { type Call, operation, perform } from "../operation.ts";
import { pause, setDnd } from "../peers/guards.ts";
import { ping } from "../peers/ping.ts";
import { doneTodo, dropTodo } from "../todos/closing.ts";
import { addTodo } from "../todos/queue.ts";
import { describeRow } from "../todos/rows.ts";
import { ID, requirePeer } from "./looks.ts";
import type { ActionResult } from "./views.ts";

// What the person does on the page. Each is a bus operation, aimed at the broker of the agent that they chose.

const PING_SECONDS = 30;

/** An alias, and the broker in which it is sought first. */
const RECIPIENT = { to: v.string(), broker_id: v.optional(ID) };

/** Sends, or asks, now. */
export const write = operation({
  name: "write",
  description: "Send a message, a note or an ask.",
  input: v.object({
    ...RECIPIENT,
    content: v.string(),
    kind: v.picklist(["message", "note", "ask"]),
    reply_to: v.optional(v.string()),
  }),
  async run(outer, { to, broker_id, content, kind, reply_to }): Promise<ActionResult> {
    const call = inBroker(outer, broker_id);
    if (kind === "ask") return told(`Asked ${to}`, await perform(call, asks.ask, { peer_name: to, query: content }));
    const receipt = perform(call, send, { to_alias: to, content, reply_to, note: kind === "note" });
    if ("room" in receipt) return { text: `Posted to ${to}` };
    return kind === "note" ? { text: `Left a note for ${to}` } : told(`Sent to ${to}`, receipt);
  },
});

/** Sends to everyone in a broker. */
export const broadcast = operation({
  name: "broadcast",
  description: "Send to every running agent of one repository.",
  input: v.object({ broker_id: ID, content: v.string(), note: v.boolean() }),
  run(call, { broker_id, content, note }): ActionResult {
    const { sent_to } = perform(inBroker(call, broker_id), sendAll, { content, note });
    if (sent_to.length === 0) return { text: "Nobody is running there, so nobody got it", is_warning: true };
    return { text: `Sent to ${sent_to.length === 1 ? sent_to[0] : `${sent_to.length} agents`}` };
  },
});

/** Sends, or asks, later. */
export const schedule = operation({
  name: "schedule",
  description: "Send a message or an ask later, once or repeatedly.",
  input: v.object({ ...RECIPIENT, content: v.string(), kind: v.picklist(["message", "ask"]), when: v.string() }),
  async run(call, { to, broker_id, content, kind, when }): Promise<ActionResult> {
    const isCron = when.trim().split(/\s+/).length >= 5;
    await perform(inBroker(call, broker_id), scheduleCreate, {
      to_peer: to,
      text: content,
      kind: kind === "ask" ? "ask" : "notify",
      ...(isCron ? { cron: when } : { fire_at: when }),
    });
    return { text: `Scheduled for ${to}` };
  },
});

/** Removes a schedule. */
export const unschedule = operation({
  name: "unschedule",
  description: "Remove a schedule.",
  input: v.object({ schedule_id: v.string() }),
  run(call, input): ActionResult {
    perform(call, scheduleDelete, input);
    return { text: "Removed the schedule" };
  },
});

/** Closes an ask that the person holds. */
export const answer = operation({
  name: "answer",
  description: "Answer or decline an ask.",
  input: v.object({ message_id: v.string(), content: v.string(), declines: v.boolean() }),
  async run(call, { message_id: correlation_id, content, declines }): Promise<ActionResult> {
    const receipt = declines
      ? perform(call, asks.decline, { correlation_id, reason: content })
      : await perform(call, asks.ack, { correlation_id, message: content });
    if ("summary" in receipt) return { text: receipt.summary };
    if ("room" in receipt) return { text: `Posted in ${receipt.room}` };
    return told(`${declines ? "Declined, and told" : "Answered"} ${receipt.to}`, receipt);
  },
});

/** Queues a to-do. */
export const queueTodo = operation({
  name: "add_todo",
  description: "Add a to-do to one repository's queue.",
  input: v.object({ broker_id: ID, content: v.string(), after: v.array(v.string()), for: v.optional(v.string()) }),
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

/** Pauses or resumes every broker. */
export const pauseAll = operation({
  name: "pause_all",
  description: "Hold back the mail of every agent, or let it through again.",
  input: v.object({ on: v.boolean() }),
  run(call, { on }): ActionResult {
    for (const { root } of allBrokers(call.store)) perform(call.fork({ root }), pause, { on });
    return { text: on ? "Paused: mail is stored, and wakes nobody" : "Resumed: mail wakes agents again" };
  },
});

function inBroker(call: Call, id: number | undefined): Call {
  if (id === undefined) return call;
  const broker = allBrokers(call.store).find((broker) => broker.id === id);
  if (broker) return call.fork({ root: broker.root });
  throw new UserError(`There is no broker ${id}: reload the page`);
}

function told(text: string, { wake }: Receipt): ActionResult {
  return wake.expected === false ? { text: `${text}, but no wake: ${wake.reason}`, is_warning: true } : { text };
}
