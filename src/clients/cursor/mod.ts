import type { KnownClient } from "../../client_api/client.ts";

const LAUNCHERS = ["cursor-agent", "agent"];

/** Cursor's agent. c2c only tells its sessions apart: it installs nothing there, and cannot wake them. */
export const cursor: KnownClient = {
  name: "cursor",
  title: "Cursor",
  processNames: ["cursor-agent"],
  isShellOf: (env) => env("CURSOR_AGENT") !== undefined || LAUNCHERS.includes(env("CURSOR_INVOKED_AS") ?? ""),
  sessionId({ env }) {
    // The socket comes first, since it outlasts a new conversation. The editor's agent has none.
    const token = /([^/]+?)(?:\.sock)?$/.exec(env("CURSOR_ASKPASS_SOCKET") ?? "")?.[1];
    const conversation = env("CURSOR_CONVERSATION_ID");
    const id = token ? `askpass-${token.replace(/^cursor-askpass-/, "")}` : conversation;
    return id && `cursor-${id.replace(/[^\w-]/g, "-")}`;
  },
  shellOutputLimit: 10_000,
  identityVariables: ["CURSOR_INVOKED_AS", "CURSOR_CONVERSATION_ID", "CURSOR_ASKPASS_SOCKET"],
};
