// Asks the machine that holds a room. It goes through the outbox, since an agent's sandbox may have no network.
import { keepConnected, obstacleTo } from "../../../delivery/status/connector_status.ts";
import { projectIdsOf } from "../../../identity/remote_agents.ts";
import { type Machine, requirePaired } from "../../../store/machines.ts";
import type { Peer } from "../../../store/peers.ts";
import { actorOf, type RoomAction, tellMachine } from "../../../store/room_outbox.ts";
import { deleteRequest, requestById, type RoomAnswer, saveRequest } from "../../../store/room_requests.ts";
import { now } from "../../../store/store.ts";
import { UserError } from "../../../util/errors.ts";
import { waitUntil } from "../../../util/wait.ts";
import type { Call } from "../../operation.ts";
import { actor, findRoom, parseRoomAddress, requireMembership } from "../access.ts";

/** What a caller is told if the holder has not answered yet. */
export interface Pending {
  room_id: string;
  pending: true;
  reason: string;
}

/** What a peer wants of a room's holder. */
export interface RoomRequest {
  room_id: string;
  peer: Peer;
  what: RoomAction;
}

const WAIT_SECONDS = 8;

/** Asks, and gives what `then` makes of a yes. A refusal is thrown. A request that must wait is answered by a notice. */
export async function askHolder<Result>(
  call: Call,
  request: RoomRequest,
  then: (answer: RoomAnswer) => Result,
): Promise<Result | Pending> {
  const { store } = call, { id, address, machine } = queueRequest(call, request, { waitSeconds: WAIT_SECONDS });
  await waitUntil(() => requestById(store, id)?.answer !== null, {
    timeoutMs: WAIT_SECONDS * 1000,
    signal: call.signal,
  });
  const answer = store.write((): RoomAnswer | undefined => {
    const latest = requestById(store, id);
    if (!latest?.answer) return void (latest && saveRequest(store, { ...latest, awaitedUntil: 0 }));
    deleteRequest(store, id);
    return JSON.parse(latest.answer);
  });
  if (answer?.refusal !== undefined) throw new UserError(`${machine.name} refused: ${answer.refusal}`);
  if (answer) return then(answer);
  const obstacle = obstacleTo(store, requirePaired(store, machine.name)) ?? `${machine.name} has not answered yet`;
  return { room_id: address, pending: true, reason: `${obstacle}. The request is kept, and its answer comes as mail` };
}

/** Queues a request. An answer that comes after `waitSeconds` is given as a notice. */
export function queueRequest(
  call: Call,
  { room_id, peer, what }: RoomRequest,
  { waitSeconds = 0 }: { waitSeconds?: number } = {},
): { id: string; address: string; machine: Machine } {
  const { store } = call, id = crypto.randomUUID(), brokerId = call.broker.id;
  const { name, address, holder } = parseRoomAddress(store, room_id), machine = requirePaired(store, holder!.name);
  store.write(() => {
    const record = { id, machineId: machine.id, peerId: peer.id, brokerId, room: address, action: what.action };
    saveRequest(store, { ...record, awaitedUntil: now() + waitSeconds, answer: null });
    tellMachine(store, machine.id, {
      ...{ type: "room_request", id, name, what, by: actorOf(store, peer.alias, peer) },
      room: findRoom(call, room_id)?.sharedId ?? undefined,
      projects: projectIdsOf(store, brokerId),
    });
  });
  keepConnected(store);
  return { id, address, machine };
}

/** Asks for what only a member may do, and gives `result` once it is done. */
export function askAsMember<Result>(
  call: Call,
  { room_id, alias, what }: { room_id: string; alias?: string; what: RoomAction },
  result: Result,
): Promise<Result | Pending> {
  const peer = actor(call, alias);
  requireMembership(call, room_id, peer);
  return askHolder(call, { room_id, peer, what }, () => result);
}
