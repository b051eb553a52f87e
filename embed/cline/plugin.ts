import process from "node:process";
import { Link, type Settings, type Tool, within } from "../attach/link.ts";
import type { Message, Registry, RunEvent, RunResult, SetupContext, Snapshot, ToolCall, ToolResult } from "./api.ts";
import { HOOK_TIMEOUT_MS, MailCarrier, withoutKeepAlives } from "./delivery.ts";
import { readHistory, saveHistory } from "./job_history.ts";
import { IS_IN_HUB } from "./terminal.ts";
import { editsWithin, withVariables } from "./tool_calls.ts";

/** What `c2c install cline` settled on. */
export interface PluginSettings extends Settings {
  /** The tools to offer if c2c does not name them in the time that Cline allows. */
  tools: Tool[];
}

// Longer than the link waits for a tool.
const TOOL_TIMEOUT_MS = 130_000;
const INTRODUCTION_TIMEOUT_MS = 10_000;
const TAKES_MAIL = /^(c2c_)?(poll|ack)_inbox$/;
const OF_ONE_TERMINAL = /^C2C_(MCP_(SESSION|CLIENT|AUTO_REGISTER)|LAUNCHED|INSTANCE|CLINE|TMUX)|^(TMUX|HERDR)/;

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !IS_IN_HUB || !OF_ONE_TERMINAL.test(name)),
);

/** The module that Cline loads, in a thread of its own for each session. */
export function plugin(settings: PluginSettings): object {
  let session: { id: string; link: Link; delivery: MailCarrier; cwd: string; tools: string[] } | undefined;
  const historyFile = env.C2C_CLINE_HISTORY;
  const history = historyFile ? readHistory(historyFile) : [];

  async function setup(registry: Registry, context: SetupContext): Promise<void> {
    const sessionId = context.session?.sessionId, { cwd } = context;
    // An editor has many sessions in one process, and is not supported.
    if (!sessionId || context.client?.name !== "cline-cli") return;
    const listener = { wake: () => void delivery.wake(), warn: (text: string) => context.logger?.error(text) };
    const link = new Link({ client: "cline", settings, cwd, env, listener });
    const delivery = new MailCarrier(link, { context, sessionId });
    context.onDispose(() => delivery.close());
    const named = await within(HOOK_TIMEOUT_MS, link.tools()), tools = named?.length ? named : settings.tools;
    session = { id: sessionId, link, delivery, cwd, tools: tools.map(({ name }) => `c2c_${name}`) };

    registry.registerRule({
      id: "c2c",
      async content(): Promise<string> {
        delivery.noteFirstRun();
        await within(INTRODUCTION_TIMEOUT_MS, delivery.joined);
        return link.identity?.introduction ?? "";
      },
    });
    for (const { name, description, input_schema } of tools) {
      registry.registerTool({
        name: `c2c_${name}`,
        description,
        inputSchema: input_schema,
        timeoutMs: TOOL_TIMEOUT_MS,
        retryable: false,
        execute(input, { agentId, signal }): Promise<string> {
          const called = name === "more" ? `${(input as { name?: unknown })?.name}` : name;
          if (!TAKES_MAIL.test(called) || delivery.isLead(agentId)) return link.runTool(name, input, signal);
          throw new Error("A subagent has no inbox: that mail is for the session that started you");
        },
      });
    }
  }

  const hooks = {
    beforeRun: ({ snapshot }: { snapshot: Snapshot }) => session?.delivery.beforeRun(snapshot),
    beforeModel({ snapshot, request }: { snapshot: Snapshot; request: { messages: Message[] } }): object | undefined {
      if (!session?.delivery.isLead(snapshot.agentId)) return undefined;
      const own = withoutKeepAlives(request.messages);
      return history.length > 0 || own.length < request.messages.length
        ? { messages: [...history, ...own] }
        : undefined;
    },
    beforeTool({ toolCall }: { toolCall: ToolCall }): object | undefined {
      if (!session) return undefined;
      const { link, delivery, cwd, tools } = session, folder = env.C2C_CLINE_EDITS;
      delivery.beforeTool();
      const autoApprove = tools.includes(toolCall.toolName) ||
        (folder ? editsWithin(toolCall, { folder, cwd }) : undefined);
      return {
        input: withVariables(toolCall, shellVariables(link)),
        policy: autoApprove === undefined ? undefined : { autoApprove },
      };
    },
    afterTool: ({ snapshot, result }: { snapshot: Snapshot; result: ToolResult }) =>
      session?.delivery.afterTool(snapshot, result),
    onEvent: (event: RunEvent) => session?.delivery.observe(event),
    async afterRun({ snapshot, result }: { snapshot: Snapshot; result: RunResult }): Promise<void> {
      if (historyFile && session?.delivery.isLead(snapshot.agentId)) {
        saveHistory(historyFile, { sessionId: session.id, messages: [...history, ...snapshot.messages] });
      }
      await session?.delivery.afterRun(snapshot, result);
    },
  };
  return { name: "c2c", manifest: { capabilities: ["hooks", "tools", "rules"] }, setup, hooks };
}

/** What a shell lacks for c2c to run as this session. Outside the hub, c2c knows a session by the process above it. */
function shellVariables({ identity }: Link): Record<string, string> {
  const { C2C_MCP_SESSION_ID: _id, C2C_MCP_CLIENT_TYPE: _type, ...rest } = identity?.shell_env ?? {};
  return identity && IS_IN_HUB
    ? { ...rest, C2C_MCP_SESSION_ID: identity.session_id, C2C_MCP_CLIENT_TYPE: "cline" }
    : rest;
}
