import { parsePid, type Process, programPathsOf } from "../platform/processes.ts";
import { basename } from "../util/paths.ts";
import type { ClientIdentity } from "./client_identity.ts";
import type { Context } from "./context.ts";

/** The process whose life stands for a session's. */
export interface AgentProcess {
  pid: number;
  pidStart: number | null;
  pidSpace: string | null;
}

// These end with the command they run, or outlive the agent, so their life says nothing about a session's.
const NOT_AGENTS =
  /^-?((ba|da|z|k|fi|c|tc|a)?sh|nu|busybox|env|sudo|su|timeout|time|nohup|setsid|xargs|flock|script|npx|npm|bwrap|unshare|strace|hyperfine|tmux:?)$/;

const DECORATIONS = /^\.|\.([cm]?js|py|exe)$/g;
// Any other folder in a path may be anything, such as the home of a user who is called pi.
const PACKAGE = /^.*\/(?:node_modules\/(?:@[^/]+\/)?([^/]+)|([^/]+)\/versions)\//;

/** Whether a process is one of a client's, going by the name of its program or script, or of the package with that. */
export function isProcessOf(client: ClientIdentity, process: Process): boolean {
  return programPathsOf(process).some((path) =>
    [basename(path).replace(DECORATIONS, ""), ...PACKAGE.exec(path)?.slice(1) ?? []]
      .some((name) => name !== undefined && client.processNames.includes(name))
  );
}

/** The client of the nearest agent above this process. */
export function nearestClient<Client extends ClientIdentity>(context: Context<Client>): Client | undefined {
  return context.ancestors().flatMap((process) => context.clients.filter((client) => isProcessOf(client, process)))[0];
}

/** The calling agent's process: the one it names, else an ancestor that is its client, else a parent that will last. */
export function findAgentProcess(context: Context, client: ClientIdentity | undefined): AgentProcess | undefined {
  const given = parsePid(context.env("C2C_MCP_CLIENT_PID"));
  if (given) return describeProcess(context, given);
  const announced = client?.agentPid?.(context.env);
  // A sandbox may hide the announced process.
  if (announced) return context.processes.get(announced) && describeProcess(context, announced);
  const ancestors = context.ancestors();
  const candidates = client ? [client] : context.clients;
  const agent = ancestors.find((process) => candidates.some((candidate) => isProcessOf(candidate, process)));
  if (agent) return describeProcess(context, agent.pid);
  const [parent] = ancestors;
  const willLast = parent && parent.pid !== 1 && !NOT_AGENTS.test(basename(parent.words[0] ?? ""));
  return willLast ? describeProcess(context, parent.pid) : undefined;
}

/** What must be stored with a pid for it to be recognised later. */
export function describeProcess(context: Context, pid: number): AgentProcess {
  const { processes } = context;
  return { pid, pidStart: processes.get(pid)?.startedAt ?? null, pidSpace: processes.space };
}
