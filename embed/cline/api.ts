// The part of Cline's plugin interface that c2c uses.

/** A message of a conversation. A user's prompt is wrapped in `<user_input mode="…">`. */
export interface Message {
  role: string;
  content: { type: string; text?: string }[];
}

/** The state of the agent that a hook runs for. Subagents and teammates run the same hooks as the lead. */
export interface Snapshot {
  agentId: string;
  parentAgentId?: string;
  messages: Message[];
}

/** How a run, which is one turn, has ended. */
export interface RunResult {
  status: "completed" | "aborted" | "failed";
  outputText?: string;
  error?: { message?: string };
}

/** A call that the model has made. */
export interface ToolCall {
  toolName: string;
  input?: { commands?: unknown; path?: unknown; input?: unknown } | string;
}

/** What a tool has returned. Some tools give a list, with an entry for each command or file. */
export interface ToolResult {
  output?: { error?: unknown } | { error?: unknown }[];
}

/** Something that happened in a run. */
export interface RunEvent {
  type: string;
  snapshot: Snapshot;
  toolCall?: ToolCall;
  /** Of a `status-notice`. */
  metadata?: { kind?: string; phase?: string; providerError?: string };
}

/** What `beforeRun` and `afterTool` may answer. `appendContext` becomes a message that only the model sees. */
export interface HookAnswer {
  appendContext?: string;
  stop?: boolean;
}

/** What `setup` registers with. */
export interface Registry {
  registerTool(tool: {
    name: string;
    description: string;
    inputSchema: object;
    timeoutMs: number;
    retryable: boolean;
    execute(input: unknown, context: { agentId: string; signal?: AbortSignal }): Promise<string>;
  }): void;
  registerRule(rule: { id: string; content(): Promise<string> }): void;
}

/** What `setup` is given. Cline also sets a plugin up with no session, to list what it offers. */
export interface SetupContext {
  session?: { sessionId?: string };
  client?: { name?: string };
  cwd: string;
  logger?: { error(text: string): void };
  emitEvent(name: "queue_message", payload: { prompt: string }): void;
  onDispose(cleanup: () => Promise<void>): void;
}
