import type { KnownClient } from "../../operations/operation.ts";

/** Cursor's agent. */
export const cursor: KnownClient = {
  name: "cursor",
  title: "Cursor",
  processNames: ["cursor-agent"],
  isShellOf: (env) => ["CURSOR_AGENT", "CURSOR_INVOKED_AS"].some((name) => env(name)),
  sessionId({ env }) {
    // Cursor tells its shells no session id, but this socket's name is the same in all shells of one session.
    const token = /([^/]+?)(?:\.sock)?$/.exec(env("CURSOR_ASKPASS_SOCKET") ?? "")?.[1];
    return token && `cursor-askpass-${token.replace(/^cursor-askpass-/, "").replace(/[^\w-]/g, "-")}`;
  },
  shellOutputLimit: 10_000,
};
