// Runs a job over the Agent Client Protocol, in which c2c is asked for each approval, and can refuse it.
import { writeAll } from "../../platform/files.ts";
import { isRow, parseOrNull, type Row } from "../../platform/rows.ts";
import { selfCommand } from "../../platform/self.ts";
import { UserError } from "../../util/errors.ts";
import { lines } from "../../util/lines.ts";
import { type HeadlessPlan, type HeadlessRun, type JobEvent, labelOf, rowsAt, textAt, valueAt } from "./headless.ts";

/** An agent that speaks the protocol, and what to set in its session. */
export interface AcpAgent {
  command: string[];
  options: Record<string, string>;
}

/** One prompt's exchange with an agent. */
export interface AcpRound extends AcpAgent {
  sessionId?: string;
  /** A folder besides the current one that it may edit. */
  worktree?: string;
}

const EXIT_TIMEOUT_MS = 5000;
const METHOD_NOT_FOUND = -32601;

/** Starts a c2c that holds the exchange, so that the runner sees a program like any other client. */
export function acpPlan({ conversationId, worktree }: HeadlessRun, agent: AcpAgent): HeadlessPlan {
  const round: AcpRound = { ...agent, sessionId: conversationId, worktree };
  return { command: [...selfCommand(), "jobs", "run", "acp", JSON.stringify(round)] };
}

/** Sends a prompt, refuses whatever needs approval, and prints the session's id and each update as a line of JSON. */
export async function runAcpRound({ command, options, sessionId, worktree }: AcpRound, prompt: string): Promise<void> {
  const agent = new Deno.Command(command[0]!, { args: command.slice(1), stdin: "piped", stdout: "piped" }).spawn();
  const input = agent.stdin.getWriter(), output = lines(agent.stdout);
  // An agent that has stopped reading has ended, which its output shows.
  const send = (message: object): void => void input.write(lineOf({ jsonrpc: "2.0", ...message })).catch(() => {});
  let lastId = 0;
  const request = async (method: string, params: object): Promise<unknown> => {
    send({ id: ++lastId, method, params });
    for (let line; !(line = await output.next()).done;) {
      const message = parseOrNull(line.value);
      if (!isRow(message)) continue;
      if (message.method === "session/update") writeAll(Deno.stdout, lineOf(valueAt(message, "params.update")));
      else if (message.method) {
        if ("id" in message) send({ id: message.id, ...answerTo(message) });
      } else if (message.error) throw new UserError(textAt(message, "error.message"));
      else return message.result;
    }
    throw new UserError(`${command[0]} has ended without answering`);
  };
  try {
    await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
    const cwd = Deno.cwd(), additionalDirectories = worktree && worktree !== cwd ? [worktree] : [];
    const place = { cwd, additionalDirectories, mcpServers: [] };
    if (sessionId) await request("session/resume", { sessionId, ...place });
    else sessionId = textAt(await request("session/new", place), "sessionId");
    writeAll(Deno.stdout, lineOf({ sessionId }));
    for (const [configId, value] of Object.entries(options)) {
      await request("session/set_config_option", { sessionId, configId, value });
    }
    const end = await request("session/prompt", { sessionId, prompt: [{ type: "text", text: prompt }] });
    if (textAt(end, "stopReason") !== "end_turn") throw new UserError(`It stopped early: ${textAt(end, "stopReason")}`);
  } finally {
    await input.close().catch(() => {});
    const timer = setTimeout(() => agent.kill(), EXIT_TIMEOUT_MS);
    await agent.status;
    clearTimeout(timer);
  }
}

/** Reads a line of {@link runAcpRound}. `refusal` matches the output of a tool call that was not allowed. */
export function translateAcp(row: Row, refusal: RegExp): JobEvent[] {
  const id = textAt(row, "toolCallId");
  switch (row.sessionUpdate) {
    case undefined:
      return [{ type: "conversation", id: textAt(row, "sessionId") }];
    case "agent_message_chunk":
      return [{ type: "text", text: textAt(row, "content.text"), isPart: true }];
    case "tool_call":
    case "tool_call_update":
      if (row.status === "failed" && refusal.test(textAt(row, "rawOutput"))) return [{ type: "refused", id }];
      return row.rawInput ? [{ type: "tool", id, label: labelOf(textAt(row, "kind"), row.rawInput) }] : [];
    default:
      return [];
  }
}

function answerTo(request: Row): object {
  if (request.method !== "session/request_permission") {
    return { error: { code: METHOD_NOT_FOUND, message: "Nobody is watching this job" } };
  }
  const optionId = rowsAt(request, "params.options").find(({ kind }) => kind === "reject_once")?.optionId;
  return { result: { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } } };
}

function lineOf(value: unknown): Uint8Array {
  return new TextEncoder().encode(`${JSON.stringify(value)}\n`);
}
