import * as operations from "../../operations/mail/inbox.ts";
import type { MessageRow } from "../../operations/mail/message_row.ts";
import { type Polling, pollOnce, pollUntilMail, readerFor } from "../../operations/mail/polling.ts";
import { perform } from "../../operations/operation.ts";
import { localTime } from "../../platform/time_zone.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination, messageOf, UserError } from "../../util/errors.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { command, type Invocation } from "../command.ts";
import { parseCount } from "../parse.ts";
import { orElse } from "../render.ts";
import { isSystemError } from "../streams.ts";
import type { Mail } from "../views.ts";

const OWNER_FLAGS = {
  "session-id": { value: "ID", also: ["-s"], help: "This session's inbox, not your own" },
  alias: { value: "ALIAS", also: ["-a"], help: "This alias's inbox, not your own" },
} as const;

const POLL_FLAGS = {
  ...OWNER_FLAGS,
  peek: { also: ["-p"], help: "Leave the mail unread" },
  wait: { help: "Wait until there is mail; exit 1 if none comes" },
  timeout: { value: "DURATION", help: "How long to wait (120s)" },
  "poll-interval": { value: "SECONDS", help: "How often to look while waiting, besides when the doorbell rings (1)" },
  from: { value: "ALIAS", help: "Only this sender's mail" },
} as const;

type Poll = Invocation<typeof POLL_FLAGS>;

const pollInbox = command({
  summary: "Take your unread mail",
  flags: POLL_FLAGS,
  examples: ["c2c poll-inbox", "c2c poll-inbox --wait --from reviewer --timeout 5m"],
  run: poll,
});

const peekInbox = command({
  summary: "Look at your unread mail, and leave it unread",
  flags: POLL_FLAGS,
  run: (invocation) => poll({ ...invocation, flags: { ...invocation.flags, peek: true } }),
});

const waitInbox = command({
  summary: "Wait for mail, then take it",
  flags: POLL_FLAGS,
  run: (invocation) => poll({ ...invocation, flags: { ...invocation.flags, wait: true } }),
});

const ackInbox = command({
  summary: "Mark messages as read, by their ids",
  operands: "[ID...]",
  flags: {
    ...OWNER_FLAGS,
    "message-id": { value: "ID", repeats: true, help: "A message's id" },
    discard: { help: "Also delete an ephemeral body that has not been shown whole" },
  },
  run({ call, flags, operands, reply }) {
    const message_ids = [...flags["message-id"], ...operands];
    if (message_ids.length === 0) throw new BadCombination("Name at least one message: --message-id ID");
    reply(
      perform(readerFor(call, pollingFrom(flags)), operations.ackInbox, { message_ids, discard: flags.discard }),
      ({ acknowledged, missing, kept = [] }) => [
        `Acknowledged ${acknowledged.length}`,
        ...missing.map((id) => `Not in the inbox: ${escapeUntrustedLine(id)}`),
        ...kept.map(({ reason }) => escapeUntrustedLine(`Kept one unread, since ${reason}`)),
      ],
    );
  },
});

const history = command({
  summary: "Show mail that you have already received, newest first",
  flags: {
    ...OWNER_FLAGS,
    limit: { value: "N", also: ["-l"], help: "How many messages (50)" },
    with: { value: "ALIAS", help: "Only your mail with this agent, and what you sent it too" },
    "no-headers": { help: "Only the bodies" },
  },
  loneOperand: "with",
  async run(invocation) {
    const { call, flags, reply } = invocation;
    const limit = parseCount("--limit", flags.limit);
    reply(
      perform(readerFor(call, pollingFrom(flags)), operations.history, { limit, with: flags.with }),
      (rows) =>
        orElse(
          rows.map(({ drained_at, ts, from_alias, to_alias, content }) =>
            flags["no-headers"]
              ? escapeUntrusted(content)
              : `${
                escapeUntrustedLine(`[${localTime(flags.with ? ts : drained_at!)}] ${from_alias} -> ${to_alias}`)
              }\n${escapeUntrusted(content)}\n`
          ),
          "(no history)",
        ),
      flags["no-headers"] ? undefined : await viewFor(invocation),
    );
  },
});

function pollingFrom(flags: Partial<Poll["flags"]>): Polling {
  return {
    sessionId: flags["session-id"],
    alias: flags.alias,
    peek: flags.peek,
    from: flags.from,
    asText: !flags.json,
  };
}

async function poll(invocation: Poll): Promise<number> {
  const { flags, reply } = invocation;
  if (flags.wait) return await waitForMail(invocation);
  if ((flags.timeout ?? flags["poll-interval"]) !== undefined) {
    throw new BadCombination("--timeout and --poll-interval need --wait");
  }
  reply(await pollOnce(invocation.call, pollingFrom(flags)), renderFor(invocation), await viewFor(invocation));
  return 0;
}

async function waitForMail(invocation: Poll): Promise<number> {
  const { call, flags, reply } = invocation;
  try {
    const seconds = parseDuration(flags.timeout ?? "120s");
    const tickMs = Math.max(10, Math.min(parseDuration(flags["poll-interval"] ?? "1"), 60) * 1000);
    const rows = await pollUntilMail(call, { ...pollingFrom(flags), seconds, tickMs });
    reply(rows, renderFor(invocation), await viewFor(invocation));
    return rows.length > 0 ? 0 : 1;
  } catch (error) {
    // Here 1 means that no mail came, so a failure needs another code.
    const isFailure = error instanceof UserError || isSystemError(error);
    throw isFailure ? new BadCombination(messageOf(error), { cause: error }) : error;
  }
}

/** The terminal view of mail. It is loaded only for a person, to keep agents' frequent polls fast. */
async function viewFor({ isForPerson }: Pick<Poll, "isForPerson">): Promise<((rows: Mail[]) => string[]) | undefined> {
  return isForPerson() ? (await import("../views.ts")).mailView : undefined;
}

function renderFor({ call }: Poll): (rows: MessageRow[]) => string[] {
  return (rows) =>
    orElse(rows.map((row) => operations.plainLine(row, operations.shellTeaching(call))), "(no messages)");
}

export default {
  "poll-inbox": pollInbox,
  "peek-inbox": peekInbox,
  "wait-inbox": waitInbox,
  "ack-inbox": ackInbox,
  history,
};
