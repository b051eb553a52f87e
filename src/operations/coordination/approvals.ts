import { askForApproval, giveVerdict, type PendingApproval, pendingApprovals } from "../../delivery/approvals.ts";
import { requireSender } from "../../delivery/registration.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { runningPeers } from "../../delivery/status/survey.ts";
import { reportEvent } from "../../delivery/turn/runner.ts";
import { findCaller } from "../../identity/caller.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { HUMAN } from "../../store/peers.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { optionalText, text } from "../fields.ts";
import { send } from "../mail/send.ts";
import { operation, perform } from "../operation.ts";

// None of these is a tool: no agent, and no mail, may answer an approval.

/** Something that waits for a person. Only a row with a `token` can be answered by `approval-reply`. */
export interface WaitingRow extends Partial<PendingApproval> {
  alias: string;
  action: string;
  since?: number;
}

const CHARACTERS_IN_THE_NOTICE = 2000;
const AT_A_DIALOG = "It has stopped at a dialog for approval: answer that in its own terminal";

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
    const peer = requireSender(owner);
    using approval = askForApproval(call.store, { alias: peer.alias, action, timeoutMs: timeout_sec * 1000 });
    const content = `A tool call waits for approval: ${action.slice(0, CHARACTERS_IN_THE_NOTICE)}\n` +
      `No mail can answer this. A person runs, at a terminal: c2c approval-reply ${approval.token} allow (or deny)`;
    perform(owner, send, { to_alias: reviewer, content });
    revokePermissions("programs");
    reportEvent(call.store, peer.id, { type: "approval", isOpen: true, token: approval.token });
    const verdict = await approval.verdict(call.signal);
    // The verdict stands even if the store is locked: the request's file goes, which closes the dialog too.
    unlessOutage(() => reportEvent(call.store, peer.id, { type: "approval", isOpen: false }));
    return verdict;
  },
});

/** The tool calls that wait. */
export const listApprovals = operation({
  name: "approval_list",
  description: "The tool calls that wait for a verdict, and the agents that have stopped at a dialog of their own.",
  input: v.object({}),
  run(call): WaitingRow[] {
    const { store } = call;
    const dialogs = runningPeers(call).flatMap(({ peer, liveness }) => {
      const { activity, blockedSince } = agentStatus(call, peer, { liveness });
      const isAtDialog = activity === "waiting_for_approval" && !peer.turn.dialog?.token;
      return isAtDialog ? [{ alias: peer.alias, action: AT_A_DIALOG, since: blockedSince }] : [];
    });
    return [...pendingApprovals(store), ...dialogs];
  },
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
