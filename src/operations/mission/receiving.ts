// Missions start programs and open the paths they are given, so they are for the command line alone.
import type { Host, MissionAdapter } from "../../mission/adapter.ts";
import { adapterFor, admit, type Binding, BindingConfig, bindingPath, readBinding } from "../../mission/binding.ts";
import { BoundState, fullInbox, type Polled } from "../../mission/bound_state.ts";
import { cursorBefore } from "../../mission/device.ts";
import type { Envelope } from "../../mission/envelope.ts";
import { type Anchor, type Entry, Inbox, INBOX_CAPACITY } from "../../mission/inbox.ts";
import { type LockOwner, lockOwner } from "../../mission/lock.ts";
import { Participant } from "../../mission/participant.ts";
import { readPrivateJson, writePrivateJson } from "../../mission/private_files.ts";
import { hasPassed } from "../../mission/protocol.ts";
import { type Received, Receiver } from "../../mission/receiver.ts";
import { MAX_DELIVERIES, Run } from "../../mission/run.ts";
import { exists, makePrivateFolder, syncPath } from "../../platform/files.ts";
import { withoutIdentity } from "../../supervisor/environment.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import type { Call } from "../operation.ts";

/** All that a state knows without asking the relay. It holds no secret. */
export interface Status {
  mission_id: string;
  grant_id: string;
  accepted_digest?: string;
  /** Events that were signed here, and that the relay may or may not have. */
  uncertain_sends: string[];
  binding?: Binding & { expired: boolean };
  lock?: LockOwner;
  cursor?: string;
  capacity?: number;
  entries: (Omit<Entry, "observation"> & Partial<Envelope>)[];
}

/** What `watch` and `channel` take. */
export interface ReceiveInput {
  state: string;
  command: MissionAdapter["command"];
  seconds: number;
  maxDeliveries?: number;
  ackTo?: string;
  pipes: Host["pipes"];
}

function adaptersOf({ clients }: Call): Promise<MissionAdapter[]> {
  return Promise.all(clients.flatMap((client) => client.mission?.() ?? []));
}

function startRun({ env, clients }: Call, seconds: number): Run {
  const variables = { ...withoutIdentity(Deno.env.toObject(), clients), C2C_HOST_OWNED_MAILBOX: "1" };
  return new Run(seconds, { env, variables });
}

/** Makes a session that a binding can name. It sends no mission message. */
export async function prepare(
  call: Call,
  { adapter, seconds, ...request }: { adapter: MissionAdapter; cwd: string; name: string; seconds: number },
): Promise<Record<string, string>> {
  using run = startRun(call, seconds);
  return await adapter.prepare!(request, run.environment);
}

/** Gives a state its one binding, and an address. */
export async function bind(
  call: Call,
  { state, configFile }: { state: string; configFile: string },
): Promise<Pick<Binding, "route_id" | "mission_id" | "mission_digest" | "expires_at">> {
  const participant = new Participant(state);
  const isBound = new UserError(
    `${state} is bound already, and a binding is never replaced: enrol and bind a new state`,
  );
  if (exists(bindingPath(state))) throw isBound;
  const config = readPrivateJson(configFile, BindingConfig);
  const { mission_digest, expires_at, peer } = config;
  const { adapter, target } = adapterFor(config.target, await adaptersOf(call));
  adapter.check?.(target, call.env);
  const { grants, grant } = await participant.requireScopes(["read"]);
  if (mission_digest !== participant.acceptedDigest) {
    throw new UserError("Cannot bind: mission_digest is not the accepted one. `c2c mission inspect` shows that");
  }
  if (hasPassed(expires_at) || expires_at > grant.expires_at) {
    throw new UserError(`Cannot bind: expires_at must lie ahead, and be no later than the grant's ${grant.expires_at}`);
  }
  if (!grants.some((other) => JSON.stringify(other.peer) === JSON.stringify(peer))) {
    throw new UserError("Cannot bind: no participant of the mission is that peer. `c2c mission inspect` lists them");
  }
  const anchor = await anchorAt(participant, config.after);

  const { mission_id, grant_id } = participant.invitation;
  const binding: Binding = { ...config, route_id: crypto.randomUUID(), mission_id, grant_id };
  // The binding is built in a draft folder and renamed, so that it never lacks its inbox and only one of two concurrent
  // calls succeeds.
  const draft = `${state}/wake.${binding.route_id}`;
  makePrivateFolder(draft);
  writePrivateJson(`${draft}/binding.json`, binding);
  Inbox.create(draft, binding, anchor);
  try {
    Deno.renameSync(draft, `${state}/wake`);
  } catch (error) {
    Deno.removeSync(draft, { recursive: true });
    throw exists(bindingPath(state)) ? isBound : error;
  }
  syncPath(state);
  return { route_id: binding.route_id, mission_id, mission_digest, expires_at };
}

/** The observation at a cursor, if there is one. It throws for a cursor past the log's end. */
async function anchorAt(participant: Participant, cursor: string): Promise<Anchor | undefined> {
  if (cursor === "0") return undefined;
  await participant.page({ after: cursor, limit: 1 });
  const [found] = (await participant.page({ after: cursorBefore(cursor), limit: 1 })).observations;
  return found?.cursor === cursor ? { cursor, signature: found.signature } : undefined;
}

/** Reads a state. It takes no lock, so it works beside a receiver. */
export async function status(state: string): Promise<Status> {
  const participant = new Participant(state);
  const { mission_id, grant_id } = participant.invitation;
  const own = {
    mission_id,
    grant_id,
    accepted_digest: participant.acceptedDigest,
    uncertain_sends: participant.uncertainSends(),
  };
  if (!exists(bindingPath(state))) return { ...own, entries: [] };
  const binding = readBinding(state);
  const { cursor, entries } = new Inbox(state, binding);
  return {
    ...own,
    binding: { ...binding, expired: hasPassed(binding.expires_at) },
    lock: lockOwner(state),
    cursor,
    capacity: INBOX_CAPACITY,
    entries: await Promise.all(
      entries.map(async ({ observation, ...entry }) => ({ ...await admit(observation, binding), ...entry })),
    ),
  };
}

/** Verifies and saves one page. */
export async function poll(state: string): Promise<Omit<Polled, "is_full">> {
  using bound = new BoundState(state);
  const { is_full, ...polled } = await bound.poll();
  if (is_full) throw fullInbox();
  return polled;
}

/** Runs a receiver. */
export async function receive(call: Call, input: ReceiveInput): Promise<Received> {
  const { command, ackTo, pipes } = input;
  // The run starts before the lock is taken, so that no signal can end the process while it holds the lock.
  using run = startRun(call, input.seconds);
  using state = new BoundState(input.state);
  const { adapter, target } = adapterFor(state.binding.target, await adaptersOf(call));
  if (adapter.command !== command) {
    throw new BadCombination(`This state's target is ${adapter.kind}: use \`c2c mission ${adapter.command}\``);
  }
  if (ackTo && !adapter.provesReading) {
    throw new BadCombination(
      `A ${adapter.kind} target gives no proof for --ack-to: use \`c2c mission send --kind ack\``,
    );
  }
  adapter.check?.(target, call.env);
  const maxDeliveries = input.maxDeliveries ?? (command === "watch" ? 1 : MAX_DELIVERIES);
  return await new Receiver(state, { adapter, target, run, pipes, maxDeliveries, ackTo }).receive();
}

/** Records a person's judgment of a delivery whose outcome is unknown. */
export function resolve(
  state: string,
  { event_id, delivery_id, outcome }: { event_id: string; delivery_id: string; outcome: "processed" | "retry" },
): Pick<Entry, "event_id" | "state" | "evidence"> {
  using bound = new BoundState(state);
  const { open } = bound.inbox;
  if (open?.event_id !== event_id || open.delivery_id !== delivery_id) {
    throw new UserError("No delivery with those ids is dispatching or delivered: `c2c mission status` shows the ids");
  }
  const evidence = { kind: "operator_resolution", outcome };
  const step = outcome === "retry" ? { state: "pending" as const } : { state: outcome, delivery_id };
  bound.inbox.advance(event_id, { ...step, evidence });
  return { event_id, state: step.state, evidence };
}
