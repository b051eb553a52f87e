import { askForApproval, giveVerdict, pendingApprovals } from "../../delivery/approvals.ts";
import { inertLine } from "../../delivery/escape.ts";
import { parseDuration } from "../../duration.ts";
import { Refusal, UsageError } from "../../errors.ts";
import { HUMAN } from "../../broker/peers.ts";
import { findCaller } from "../../identity/caller.ts";
import { perform } from "../../operations/operation.ts";
import { send } from "../../operations/send.ts";
import { giveUp } from "../../sandbox.ts";
import { command } from "../command.ts";
import { orElse } from "../render.ts";
import { readStdin } from "../streams.ts";

const MAX_PAYLOAD_BYTES = 8 * 1024 * 1024;
const CHARACTERS_IN_THE_NOTICE = 2000;
// The code by which a hook denies a tool call.
const DENIED = 2;

const request = command({
  summary: "As a hook before a tool call: wait for a person's verdict, and exit 2 unless they allow it",
  flags: {
    reviewer: { value: "ALIAS", help: "Who is told by mail (human)" },
    timeout: { value: "DURATION", help: "How long to wait (120s)" },
  },
  async run({ call, flags }) {
    const timeoutMs = parseDuration(flags.timeout ?? "120") * 1000;
    const { session_id, tool_name, tool_input } = await readPayload();
    const owner = call.fork({ sessionId: session_id });
    const action = `${tool_name} ${JSON.stringify(tool_input ?? {})}`;
    using approval = askForApproval(call.store, { alias: findCaller(owner)?.alias ?? session_id, action, timeoutMs });
    const content = `A tool call waits for approval: ${action.slice(0, CHARACTERS_IN_THE_NOTICE)}\n` +
      `No mail can answer this. A person runs, at a terminal: c2c approval-reply ${approval.token} allow (or deny)`;
    perform(owner, send, { to_alias: flags.reviewer ?? HUMAN, content });
    giveUp("programs");
    const verdict = await approval.verdict();
    if (verdict?.isAllowed) return 0;
    call.note(verdict ? `The person denied this. ${verdict.reason}`.trim() : "Nobody approved this in time");
    return DENIED;
  },
});

const list = command({
  summary: "Show the tool calls that wait for a verdict",
  run({ call, reply }) {
    reply(
      pendingApprovals(call.store),
      (rows) =>
        orElse(
          rows.map(({ token, alias, action }) => `${token}  ${alias}  ${inertLine(action)}`),
          "Nothing is waiting",
        ),
    );
  },
});

const answer = command({
  summary: "Allow or deny a waiting tool call; only a person at a terminal can",
  operands: "TOKEN VERDICT [REASON...]",
  examples: ["c2c approval-reply ka_1a2b3c4d deny because that is the live database"],
  run({ call, operands: [token = "", verdict, ...reason], reply }) {
    if (verdict !== "allow" && verdict !== "deny") throw new UsageError(`Cannot use "${verdict}": say allow or deny`);
    if (findCaller(call)?.sessionId !== HUMAN) {
      throw new Refusal("Only a person can give a verdict: run this at a terminal of your own, outside any agent");
    }
    if (!pendingApprovals(call.store).some((row) => row.token === token)) {
      throw new Refusal(`Nothing waits under "${inertLine(token)}": \`c2c approval-list\` shows what does`);
    }
    giveVerdict(call.store, token, { isAllowed: verdict === "allow", reason: reason.join(" ") });
    reply({ ok: true, token, verdict }, () => verdict === "allow" ? "Allowed" : "Denied");
  },
});

async function readPayload(): Promise<{ session_id: string; tool_name: string; tool_input?: unknown }> {
  const bytes = await readStdin(MAX_PAYLOAD_BYTES);
  if (!bytes) throw new Refusal(`The tool call is over the limit of ${MAX_PAYLOAD_BYTES} bytes: make it smaller`);
  try {
    const payload = JSON.parse(new TextDecoder().decode(bytes));
    if (typeof payload?.session_id === "string" && typeof payload.tool_name === "string") return payload;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new Refusal("Cannot read the tool call: give a hook's JSON on stdin, with session_id and tool_name");
}

export default { "approval-list": list, "approval-reply": answer, "approval-request": request };
