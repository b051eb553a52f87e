import { askForApproval, giveVerdict, pendingApprovals } from "../../delivery/approvals.ts";
import { findCaller } from "../../identity/caller.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { HUMAN } from "../../store/peers.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { optionalText, text } from "../fields.ts";
import { send } from "../mail/send.ts";
import { operation, perform } from "../operation.ts";

// None of these is a tool: no agent, and no mail, may answer an approval.

const CHARACTERS_IN_THE_NOTICE = 2000;

/** Waits for a person's verdict on a tool call; `undefined` if none comes in time. */
export const requestApproval = operation({
  name: "approval_request",
  description: "Tell a reviewer of a tool call, and wait for a person's verdict.",
  input: v.object({
    session_id: text("The session that makes the call"),
    action: text("The call, in words"),
    reviewer: optionalText("Who is told by mail"),
    timeout_sec: v.number(),
  }),
  async run(call, { session_id, action, reviewer = HUMAN, timeout_sec }) {
    const owner = call.fork({ sessionId: session_id });
    const alias = findCaller(owner)?.alias ?? session_id;
    using approval = askForApproval(call.store, { alias, action, timeoutMs: timeout_sec * 1000 });
    const content = `A tool call waits for approval: ${action.slice(0, CHARACTERS_IN_THE_NOTICE)}\n` +
      `No mail can answer this. A person runs, at a terminal: c2c approval-reply ${approval.token} allow (or deny)`;
    perform(owner, send, { to_alias: reviewer, content });
    revokePermissions("programs");
    return await approval.verdict();
  },
});

/** The tool calls that wait. */
export const listApprovals = operation({
  name: "approval_list",
  description: "The tool calls that wait for a verdict.",
  input: v.object({}),
  run: ({ store }) => pendingApprovals(store),
});

/** A person's verdict. */
export const replyToApproval = operation({
  name: "approval_reply",
  description: "Allow or deny a waiting tool call. Only a person at a terminal can.",
  input: v.object({ token: text("Which call"), verdict: v.picklist(["allow", "deny"]), reason: text("Why") }),
  run(call, { token, verdict, reason }) {
    if (findCaller(call)?.sessionId !== HUMAN) {
      throw new UserError("Only a person can give a verdict: run this at a terminal of your own, outside any agent");
    }
    if (!pendingApprovals(call.store).some((row) => row.token === token)) {
      throw new UserError(`Nothing waits under ${quoted(token)}: \`c2c approval-list\` shows what does`);
    }
    giveVerdict(call.store, token, { isAllowed: verdict === "allow", reason });
    return { ok: true, token, verdict };
  },
});
