// The part of pi's extension interface that c2c uses.

/** A message that an extension adds. The model gets `content` alone. */
export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
  details?: { ids?: string[]; glance?: string };
}

/** What a handler is given. Once its session has been replaced, every use of it throws. */
export interface Context {
  cwd: string;
  hasUI: boolean;
  signal?: AbortSignal;
  isIdle(): boolean;
  sessionManager: { getSessionId(): string; getEntries(): Partial<CustomMessage>[] };
  ui: { notify(text: string, level: "info" | "warning" | "error"): void; setStatus(key: string, text: string): void };
}

/** What each event carries. */
export interface Events {
  session_start: { reason: string };
  session_shutdown: { reason: string };
  input: { source: string; text: string };
  before_agent_start: { systemPrompt: string };
  message_start: { message: { role: string; stopReason?: string } };
  turn_end: { toolResults: unknown[]; message: { content: { type: string; text?: string }[] } };
  message_end: { message: { role: string; stopReason?: string; errorMessage?: string } };
  agent_settled: { aborted?: boolean };
  session_compact: unknown;
  ui_prompt_start: unknown;
  ui_prompt_end: unknown;
}

/** The colors of the interface. */
export interface Theme {
  fg(color: "customMessageLabel", text: string): string;
}

/** What an extension is given. */
export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  sendMessage(message: CustomMessage, options: { triggerTurn: boolean; deliverAs: "steer" }): void;
  /** A renderer that gives nothing leaves the message to pi, which shows its `content`. */
  registerMessageRenderer(
    customType: string,
    render: (message: CustomMessage, options: { expanded: boolean }, theme: Theme) => object | undefined,
  ): void;
  getAllTools(): { name: string }[];
  registerTool(tool: {
    name: string;
    label: string;
    description: string;
    parameters: object;
    execute(
      id: string,
      args: unknown,
      signal?: AbortSignal,
    ): Promise<{ content: { type: "text"; text: string }[]; details: object }>;
  }): void;
  registerCommand(
    name: string,
    command: { description: string; handler(text: string, context: Context): Promise<void> },
  ): void;
}
