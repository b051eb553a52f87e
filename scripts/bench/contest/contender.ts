import type { Job } from "../bus.ts";
import type { Client, CountedClient, Site, Terminal } from "./site.ts";

/** Sends one message, and ends when the tool has accepted it. */
export type Send = (to: string, body: string) => Promise<unknown>;

/** A running agent, and the name that its tool gave it. */
export interface Agent extends Terminal {
  name: string;
}

/** A messaging tool, set up in a site as its makers describe. */
export interface Contender {
  title: string;
  site: Site;
  /** How its users start a client. */
  commandFor(client: CountedClient): string[];
  /** The way that the tool tells its agents to send. */
  send: Send;
  /** Makes a peer with a name of the tool's own choosing, and gives its way to send. */
  namedSender?(): Promise<Send>;
  /** Why it is known not to wake a client. The wake is tried all the same. */
  obstacles?: Partial<Record<Client, string>>;
  /** Each way to send, or why the tool lacks it. */
  sendBy: Record<"command" | "MCP", Send | string>;
  /** The name of a peer that has no client to wake. */
  bystander: string;
  roster(): Promise<{ name: string; isIdle: boolean }[]>;
  /** The hook that Claude Code runs after each tool call of this session, or why there is none. */
  toolHook: ((session: { id: string; pid: number }) => Job) | string;
  /** Whether a process in the site is one that the tool keeps for the agents. */
  owns(process: { pid: number; command: string }): boolean;
}

/** What Claude Code gives a hook after a tool call. */
export function toolPayload(site: Site, { id, event }: { id: string; event: string }): string {
  const call = { tool_name: "Read", tool_input: { file_path: "README.md" }, tool_response: {}, tool_use_id: "toolu_1" };
  return JSON.stringify({ session_id: id, cwd: site.project, hook_event_name: event, ...call });
}
