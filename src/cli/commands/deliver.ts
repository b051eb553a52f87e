import { receiveByTyping, receiveHere, receiveUntilMail } from "../../delivery/receiver/manual.ts";
import { asOwner } from "../../operations/mail/inbox_owner.ts";
import type { Call } from "../../operations/operation.ts";
import { BROKER_ROOT_FLAG, command, type Invocation } from "../command.ts";
import { parseCount } from "../parse.ts";

const SESSION_FLAGS = {
  "session-id": { value: "ID", also: ["-s"], help: "This session, not the calling one" },
  alias: { value: "ALIAS", also: ["-a"], help: "This alias, not the calling session" },
  ...BROKER_ROOT_FLAG,
} as const;

const deliverWatch = command({
  summary: "Be a session's receiver, here in the foreground; its hooks normally start one",
  flags: SESSION_FLAGS,
  access: "receiver",
  run: (invocation) => receiveHere(ownerIn(invocation)),
});

const wakeWatch = command({
  summary: "The same, waking it by typing one fixed line into its pane",
  flags: {
    ...SESSION_FLAGS,
    once: { help: "Look once, say what came of it, and exit" },
    "max-iterations": { value: "N", help: "Exit after this many tries to type" },
  },
  access: "receiver",
  async run(invocation) {
    const { flags, reply } = invocation;
    const tries = parseCount("--max-iterations", flags["max-iterations"]);
    const outcome = await receiveByTyping(ownerIn(invocation), { once: flags.once, tries });
    if (typeof outcome === "number") return outcome;
    reply(outcome, ({ typed, reason }) => typed ? "Typed the line" : `Did not type: ${reason}`);
  },
});

const untilMail = command({
  summary: "Exit once mail should wake this session, and leave it unread; for an agent to run in the background",
  flags: SESSION_FLAGS,
  access: "receiver",
  run: (invocation) =>
    receiveUntilMail(
      ownerIn(invocation),
      (notice) => invocation.reply({ notice }, () => `${notice} Then start this command again.`),
    ),
});

function ownerIn({ call, flags }: Invocation<typeof SESSION_FLAGS>): Call {
  return asOwner(call, { sessionId: flags["session-id"], alias: flags.alias });
}

export default {
  deliver: { ...deliverWatch, summary: "Run a session's receiver by hand" },
  "deliver wake-watch": wakeWatch,
  "deliver until-mail": untilMail,
  "deliver-watch": deliverWatch,
};
