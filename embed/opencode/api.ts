// The part of OpenCode's plugin interface that c2c uses. Its own package cannot be imported offline.

/** A conversation. `agent` and `model` are those of its last prompt. */
export interface Session {
  id: string;
  parentID?: string;
  agent?: string;
  model?: { id: string; providerID: string; variant?: string };
  /** Set after /undo, for as long as /redo is possible. */
  revert?: object;
}

/** A piece of a message. Only the model sees a `synthetic` part, and only the person sees an `ignored` part. */
export interface Part {
  type: string;
  id?: string;
  sessionID?: string;
  messageID?: string;
  text?: string;
  synthetic?: boolean;
  ignored?: boolean;
  metadata?: { c2c_ids?: string[] };
}

/** What a tool has returned, which a hook may change. An MCP tool's result has no `output`. */
export interface ToolResult {
  output?: string;
}

/** Who is to answer a prompt. */
export interface Responder {
  agent?: string;
  model?: { providerID: string; modelID: string };
  variant?: string;
}

/** Why a turn stopped short. */
export interface SessionError {
  name: string;
  data?: { message?: string; statusCode?: number };
}

/** Something that happened in any session. */
export interface Event {
  type: string;
  properties: {
    sessionID?: string;
    /** A permission request's id is `id` when it is asked, and `requestID` when it is answered. */
    id?: string;
    requestID?: string;
    /** With the type `retry`, the message is the provider's error. */
    status?: { type: string; message?: string };
    error?: SessionError;
    info?: { id: string; role?: string; parentID?: string; summary?: unknown };
    part?: Part;
  };
}

/** A call does not throw for an HTTP error. */
type Answer<Data> = Promise<{ data?: Data; error?: unknown }>;
type Prompt = { path: { id: string }; body: Responder & { parts: Part[]; noReply?: boolean } };

/** OpenCode's own API, in process. */
export interface Client {
  app: { agents(): Answer<{ name: string; mode: string }[]> };
  session: {
    create(request: { body: { title: string } }): Answer<Session>;
    get(request: { path: { id: string } }): Answer<Session>;
    message(request: { path: { id: string; messageID: string } }): Answer<{ parts: Part[] }>;
    prompt(request: Prompt): Answer<unknown>;
    promptAsync(request: Prompt): Answer<unknown>;
  };
  tui: {
    showToast(
      request: { body: { title: string; message: string; variant: string; duration: number } },
    ): Answer<unknown>;
  };
}

/** The merged settings. A permission is one word for everything, or a word for each pattern. */
export interface Config {
  permission?: string | Record<string, string | Record<string, string>>;
}

/** What a server plugin is given. */
export interface PluginInput {
  client: Client;
  directory: string;
  worktree: string;
}

/** A box or a text that the terminal interface draws. Only an input has an `editBuffer`. */
export interface Renderable {
  plainText?: string;
  editBuffer?: object;
  getChildren(): Renderable[];
}

/** What a TUI plugin is given. */
export interface TuiApi {
  renderer: { root: Renderable };
  state: { session: { messages(sessionID: string): unknown[] } };
  route: {
    current: { name: string; params?: { sessionID?: string } };
    navigate(name: string, params: { sessionID: string }): void;
  };
  lifecycle: { onDispose(cleanup: () => void): void };
}
