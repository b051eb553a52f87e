import type { RoomAction } from "./room_outbox.ts";
import { now, type Store } from "./store.ts";

/** Something that a peer has asked of the machine that holds a room. */
export interface RoomRequest {
  id: string;
  machineId: number;
  peerId: number;
  brokerId: number;
  /** The room's name here, as in `ops@laptop`. */
  room: string;
  action: RoomAction["action"];
  /** Until then a command waits for the answer. A later answer comes as a notice. */
  awaitedUntil: number;
  /** JSON: a {@link RoomAnswer}. */
  answer: string | null;
}

/** What a holder has said to a request. */
export interface RoomAnswer {
  refusal?: string;
  /** Who has heard a knock that is new. */
  told?: string[];
}

const SECONDS_TO_KEEP_AN_ANSWER = 24 * 3600;

/** Adds or replaces a request, and drops the answers that a killed command has left. */
export function saveRequest(store: Store, request: RoomRequest): void {
  store.run("DELETE FROM room_requests WHERE answer NOTNULL AND awaitedUntil < ?", now() - SECONDS_TO_KEEP_AN_ANSWER);
  store.insert("room_requests", { ...request }, { replace: true });
}

/** The request with this id. */
export function requestById(store: Store, id: string): RoomRequest | undefined {
  return store.get<RoomRequest>("SELECT * FROM room_requests WHERE id = ?", id);
}

/** The requests that a machine has yet to answer. */
export function openRequests(store: Store, machineId: number): RoomRequest[] {
  return store.all<RoomRequest>("SELECT * FROM room_requests WHERE machineId = ? AND answer IS NULL", machineId);
}

/** Removes a request. */
export function deleteRequest(store: Store, id: string): void {
  store.run("DELETE FROM room_requests WHERE id = ?", id);
}
