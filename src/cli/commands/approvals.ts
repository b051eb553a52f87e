import * as operations from "../../operations/coordination/approvals.ts";
import { perform } from "../../operations/operation.ts";
import { parseDuration } from "../../util/duration.ts";
import { UsageError, UserError } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { orElse } from "../render.ts";
import { readStdin } from "../streams.ts";
import { STDIN_FLAG, textFrom } from "../text_input.ts";

const MAX_PAYLOAD_BYTES = 8 * 1024 * 1024;
// The code by which a hook denies a tool call.
const DENIED = 2;

const request = command({
  summary: "As a hook before a tool call: wait for a person's verdict, and exit 2 unless they allow it",
  flags: {
    reviewer: { value: "ALIAS", help: "Who is told by mail (human)" },
    timeout: { value: "DURATION", help: "How long to wait (120s)" },
  },
  async run({ call, flags }) {
    const timeout_sec = parseDuration(flags.timeout ?? "120");
    const { session_id, tool_name, tool_input } = await readPayload();
    const action = `${tool_name} ${JSON.stringify(tool_input ?? {})}`;
    const input = { session_id, action, reviewer: flags.reviewer, timeout_sec };
    const verdict = await perform(call, operations.requestApproval, input);
    if (verdict?.isAllowed) return 0;
    call.note(verdict ? `The person denied this. ${verdict.reason}`.trim() : "Nobody approved this in time");
    return DENIED;
  },
});

const list = command({
  summary: "Show the agents and tool calls that wait for approval",
  run({ call, reply }) {
    reply(
      perform(call, operations.listApprovals, {}),
      (rows) =>
        orElse(
          rows.map(({ token, alias, action }) => `${token ?? "-"}  ${alias}  ${escapeUntrustedLine(action)}`),
          "Nothing is waiting",
        ),
    );
  },
});

const answer = command({
  summary: "Allow or deny a waiting tool call; only a person at a terminal can",
  operands: "TOKEN VERDICT [REASON...]",
  examples: ["c2c approval-reply ka_1a2b3c4d deny because that is the live database"],
  flags: STDIN_FLAG,
  async run({ call, flags, operands: [token = "", verdict, ...reason], reply }) {
    if (verdict !== "allow" && verdict !== "deny") throw new UsageError(`Cannot use "${verdict}": say allow or deny`);
    const result = perform(call, operations.replyToApproval, {
      token,
      verdict,
      reason: await textFrom(flags, reason, { isOptional: true }),
    });
    reply(result, () => verdict === "allow" ? "Allowed" : "Denied");
  },
});

async function readPayload(): Promise<{ session_id: string; tool_name: string; tool_input?: unknown }> {
  const bytes = await readStdin(MAX_PAYLOAD_BYTES);
  if (!bytes) throw new UserError(`The tool call is over the limit of ${MAX_PAYLOAD_BYTES} bytes: make it smaller`);
  try {
    const payload = JSON.parse(new TextDecoder().decode(bytes));
    if (typeof payload?.session_id === "string" && typeof payload.tool_name === "string") return payload;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new UserError("Cannot read the tool call: give a hook's JSON on stdin, with session_id and tool_name");
}

export default { "approval-list": list, "approval-reply": answer, "approval-request": request };
