import { CLIENTS } from "../../clients/mod.ts";
import { Kind } from "../../mission/envelope.ts";
import { recoverLock } from "../../mission/lock.ts";
import { Label, Uuid } from "../../mission/protocol.ts";
import type { Received } from "../../mission/receiver.ts";
import { DEFAULT_SECONDS, MAX_DELIVERIES, MAX_SECONDS } from "../../mission/run.ts";
import { send } from "../../operations/mission/participation.ts";
import * as operations from "../../operations/mission/receiving.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import * as v from "../../util/schema.ts";
import { type Command, command, type Invocation } from "../command.ts";
import { columns, orElse } from "../render.ts";
import { note, print } from "../streams.ts";
import { formed, pathIn, STATE_FLAG, storedLine, TEXT_FLAG, textIn, upTo } from "./mission_flags.ts";

const SECONDS_FLAG = {
  seconds: { value: "N", help: `For how long (${DEFAULT_SECONDS}; at most ${MAX_SECONDS})` },
} as const;
const RUN_FLAGS = {
  ...STATE_FLAG,
  ...SECONDS_FLAG,
  "max-deliveries": {
    value: "N",
    help: `Stop after so many (watch: 1; channel: ${MAX_DELIVERIES}, which is the most)`,
  },
} as const;

function secondsIn(flags: { seconds?: string }): number {
  return upTo("--seconds", flags.seconds, MAX_SECONDS) ?? DEFAULT_SECONDS;
}

function runIn({ flags }: Invocation<typeof RUN_FLAGS>): Omit<operations.ReceiveInput, "command"> {
  return {
    state: pathIn(flags, "state"),
    seconds: secondsIn(flags),
    maxDeliveries: upTo("--max-deliveries", flags["max-deliveries"], MAX_DELIVERIES),
    pipes: { input: Deno.stdin.readable, print },
  };
}

function summaryOf({ processed, stopped, cursor }: Received): string {
  return `${processed.length} processed; stopped: ${stopped}; cursor ${cursor}`;
}

const bind = command({
  summary: "Pin one peer and one harness to a state, once, and get its route",
  flags: { ...STATE_FLAG, "config-file": { value: "FILE", help: "The binding, as owner-only JSON outside Git" } },
  async run({ call, flags, reply }) {
    const input = { state: pathIn(flags, "state"), configFile: pathIn(flags, "config-file") };
    reply(await operations.bind(call, input), ({ route_id, expires_at }) => `route ${route_id}, until ${expires_at}`);
  },
});

const status = command({
  summary: "Show a state's binding, lock and inbox, without asking the relay",
  flags: STATE_FLAG,
  async run({ flags, reply }) {
    reply(await operations.status(pathIn(flags, "state")), ({ binding, lock, entries, ...own }) => [
      `mission ${own.mission_id}, ${own.accepted_digest ? "accepted" : "not accepted"}`,
      binding
        ? `route ${binding.route_id} to ${escapeUntrustedLine(binding.target.kind)}, at cursor ${own.cursor}, ` +
          `${binding.expired ? "expired" : "until"} ${binding.expires_at}`
        : "not bound",
      ...lock ? [`lock ${lock.lock_id}, of process ${lock.pid}`] : [],
      ...own.uncertain_sends.map((id) => `uncertain send ${id}: look for it with \`c2c mission observations\``),
      ...orElse(
        columns(entries.map(({ event_id, state, delivery_id, evidence, receipt, text }) => [
          `event ${event_id}`,
          state,
          delivery_id && `delivery ${delivery_id}`,
          receipt ? `${evidence.kind}, receipt ${receipt.state}` : evidence.kind,
          text,
        ])),
        "(no messages)",
      ),
    ]);
  },
});

const sendText = command({
  summary: "Sign a message for a route, and submit it once. Every reader of the mission can read it",
  flags: {
    ...STATE_FLAG,
    to: { value: "ROUTE", help: "The receiver's route" },
    ...TEXT_FLAG,
    kind: { value: "message|ack", help: "An ack wakes nobody (message)" },
    "in-reply-to": { value: "EVENT", help: "The event that this answers" },
  },
  async run({ flags, reply }) {
    const stored = await send(pathIn(flags, "state"), {
      to: formed("--to", flags.to, Uuid),
      text: await textIn(flags),
      kind: formed("--kind", flags.kind ?? "message", Kind),
      in_reply_to: formed("--in-reply-to", flags["in-reply-to"], v.optional(Uuid)),
    });
    reply(stored, storedLine);
  },
});

const poll = command({
  summary: "Verify and save one page of the mission, and call no harness",
  flags: STATE_FLAG,
  async run({ flags, reply }) {
    reply(
      await operations.poll(pathIn(flags, "state")),
      ({ saved, ignored, cursor, has_more }) =>
        `${saved.length} saved, ${ignored} ignored; cursor ${cursor}${has_more ? "; there is more" : ""}`,
    );
  },
});

const watch = command({
  summary: "For a limited time, start the bound harness for each message",
  flags: { ...RUN_FLAGS, "ack-to": { value: "ROUTE", help: "Sign a receipt to this route for what is proved read" } },
  examples: ["c2c mission watch --state ~/missions/receiver --seconds 120"],
  async run(invocation) {
    const ackTo = formed("--ack-to", invocation.flags["ack-to"], v.optional(Uuid));
    const input = { ...runIn(invocation), command: "watch" as const, ackTo };
    invocation.reply(await operations.receive(invocation.call, input), summaryOf);
  },
});

const channel = command({
  summary: "For a limited time, serve messages over MCP to the session that starts this",
  flags: RUN_FLAGS,
  async run(invocation) {
    note(summaryOf(await operations.receive(invocation.call, { ...runIn(invocation), command: "channel" })));
  },
});

const resolve = command({
  summary: "Say what became of a delivery whose outcome is unknown",
  flags: {
    ...STATE_FLAG,
    "event-id": { value: "UUID", help: "As status shows it" },
    "delivery-id": { value: "UUID", help: "As status shows it" },
    outcome: { value: "processed|retry", help: "It was consumed; or try again, which may repeat its effect" },
  },
  run({ flags, reply }) {
    const resolved = operations.resolve(pathIn(flags, "state"), {
      event_id: formed("--event-id", flags["event-id"], Uuid),
      delivery_id: formed("--delivery-id", flags["delivery-id"], Uuid),
      outcome: formed("--outcome", flags.outcome, v.picklist(["processed", "retry"], "give processed or retry")),
    });
    reply(resolved, ({ event_id, state }) => `event ${event_id} is ${state}`);
  },
});

const recover = command({
  summary: "Remove the lock that a crashed receiver left",
  flags: { ...STATE_FLAG, "lock-id": { value: "UUID", help: "As status or wake/lock/owner.json shows it" } },
  run({ flags, reply }) {
    const owner = recoverLock(pathIn(flags, "state"), formed("--lock-id", flags["lock-id"], Uuid));
    reply({ recovered: true, ...owner }, ({ pid }) => `removed the lock of process ${pid}`);
  },
});

/** The commands of a receiver, with a `prepare-NAME` for each client that needs one. */
export async function receivingCommands(): Promise<Record<string, Command>> {
  const preparations: Record<string, Command> = {};
  for (const { name, title, mission } of CLIENTS) {
    const adapter = await mission?.();
    if (!adapter?.prepare) continue;
    preparations[`prepare-${name}`] = command({
      summary: `Make a ${title} thread to bind. It runs one model turn`,
      flags: {
        cwd: { value: "DIR", help: "The thread's folder" },
        name: { value: "TEXT", help: "The thread's name (Mission inbox)" },
        ...SECONDS_FLAG,
      },
      async run({ call, flags, reply }) {
        const request = { cwd: pathIn(flags, "cwd"), name: formed("--name", flags.name ?? "Mission inbox", Label) };
        const prepared = await operations.prepare(call, { ...request, adapter, seconds: secondsIn(flags) });
        reply(prepared, (fields) => columns(Object.entries(fields)));
      },
    });
  }
  return { ...preparations, bind, status, send: sendText, poll, watch, channel, resolve, "recover-lock": recover };
}
