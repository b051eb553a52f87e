// Cline runs a session in its terminal's own process, or else in a hub daemon that all of a user's terminals share.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { BroadcastChannel } from "node:worker_threads";

/** The Cline that a session belongs to. */
export interface Terminal {
  pid: number;
  /** It has no interface, and ends with its one turn. */
  isHeadless: boolean;
}

interface Replies {
  "session.get"?: {
    session?: { createdByClientId?: string; participants?: unknown[]; metadata?: { interactive?: boolean } };
  };
  "client.list"?: { clients?: { clientId: string; metadata?: { pid?: number } }[] };
}

const { env } = process;
const DATA = env.CLINE_DATA_DIR || `${env.CLINE_DIR || `${homedir()}/.cline`}/data`;
const HUB_ATTEMPTS = 100;
const HUB_PAUSE_MS = 200;
const FIRST_RUN_MS = 1000;

const discovered = readJson<{ pid: number; url: string; authToken: string }>(
  env.CLINE_HUB_DISCOVERY_PATH || `${DATA}/locks/hub/production.json`,
);
const hub = discovered?.pid === process.pid ? discovered : undefined;

/** Whether this is the hub, whose variables are those of whichever terminal started it. */
export const IS_IN_HUB: boolean = hub !== undefined;

/** The Cline that has opened a session, unless the hub runs that for itself, as it does a schedule. */
export async function terminalOf(sessionId: string, firstRun: Promise<void>): Promise<Terminal | undefined> {
  if (hub) return await askHub(sessionId);
  if (!isatty(0) || !isatty(1)) return { pid: process.pid, isHeadless: true };
  // Nothing is recorded of a session before its first run, which a headless Cline begins at once.
  await Promise.race([firstRun, sleep(FIRST_RUN_MS)]);
  const record = readJson<{ interactive?: boolean }>(sessionFile(sessionId, "json"));
  return { pid: process.pid, isHeadless: record?.interactive === false };
}

/** Whether a session is past the home screen, which shows nothing of a turn that a plugin starts. */
export function showsTurns(sessionId: string): boolean {
  return (!hub && env.CLINE_HOOK_AGENT_RESUME === "1") || existsSync(sessionFile(sessionId, "messages.json"));
}

/** Whether a terminal is still there. The hub keeps the session of one that was killed. */
export function isRunning({ pid }: Terminal): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Whether a session's terminal has left it, as on /new. The hub keeps such a session, and its plugin too. */
export async function isAbandoned(sessionId: string): Promise<boolean> {
  if (!IS_IN_HUB) return false;
  return (await requestFromHub(sessionId, { "session.get": {} }))["session.get"]?.session?.participants?.length === 0;
}

/**
 * Submits a prompt as a terminal does. In the hub, a terminal misses the end of a run that a plugin's own event began.
 * It then aborts at the next Tab or Esc, and an abort with no run stalls the queue until a prompt skips that.
 */
export function submitToHub(sessionId: string, { prompt, skipsQueue }: { prompt: string; skipsQueue: boolean }): void {
  requestFromHub(sessionId, { "run.start": { prompt, delivery: skipsQueue ? undefined : "queue" } });
}

/** Tells the plugins of a terminal's earlier sessions to let go, and calls `onReplaced` when a later one does that. */
export function takeOver({ pid }: Terminal, onReplaced: () => void): { close(): void } {
  const channel = new BroadcastChannel(`c2c-terminal-${pid}`);
  channel.onmessage = onReplaced;
  channel.postMessage("taken");
  return channel;
}

/** The content of a JSON file, or `undefined` if it is missing or half written. */
export function readJson<Content>(path: string): Content | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}

/** The path of one of a session's records. */
export function sessionFile(sessionId: string, ending: string): string {
  return `${env.CLINE_SESSION_DATA_DIR || `${DATA}/sessions`}/${sessionId}/${sessionId}.${ending}`;
}

async function askHub(sessionId: string): Promise<Terminal | undefined> {
  // The hub knows a session and its creator only once the session's plugins are set up.
  for (let attempt = 0; attempt < HUB_ATTEMPTS; attempt++) {
    await sleep(HUB_PAUSE_MS);
    const replies = await requestFromHub(sessionId, { "session.get": {}, "client.list": {} });
    const { session } = replies["session.get"] ?? {};
    const creator = replies["client.list"]?.clients?.find(({ clientId }) => clientId === session?.createdByClientId);
    const pid = creator?.metadata?.pid;
    if (pid) return pid === process.pid ? undefined : { pid, isHeadless: session?.metadata?.interactive === false };
  }
}

function requestFromHub(sessionId: string, payloads: Record<string, object>): Promise<Replies> {
  const socket = new WebSocket(hub!.url, [`cline-hub-auth.${hub!.authToken}`]);
  const commands = Object.keys(payloads), replies: Record<string, unknown> = {};
  socket.onopen = () =>
    commands.forEach((command) => {
      const envelope = { version: "v1", command, requestId: command, sessionId, payload: payloads[command] };
      socket.send(JSON.stringify({ kind: "command", envelope }));
    });
  socket.onmessage = ({ data }) => {
    const { kind, envelope } = JSON.parse(data);
    if (kind === "reply") replies[envelope.requestId] = envelope.payload;
    if (commands.every((command) => command in replies)) socket.close();
  };
  return new Promise((resolve) => socket.onclose = socket.onerror = () => resolve(replies));
}
