import { isInboxFull, post } from "../store/mail.ts";
import { SYSTEM } from "../store/messages.ts";
import { appendPost, memberNamed, peopleIn, type Room } from "../store/rooms.ts";
import type { Store } from "../store/store.ts";
import { sameAlias } from "../util/names.ts";

/** Tells a room's other members that someone came or went. The notice wakes nobody. */
export function announce(store: Store, room: Room, { alias, verb }: { alias: string; verb: "joined" | "left" }): void {
  const body = `${alias} ${verb} room ${room.name}`;
  const destinations = peopleIn(store, room, "member").filter((member) => !sameAlias(member.alias, alias))
    .flatMap((member) => memberNamed(store, room, member.alias) ?? [])
    .filter((peer) => !isInboxFull(store, peer.id))
    .map((
      peer,
    ) => ({ peerId: peer.id, brokerId: room.brokerId, toAlias: peer.alias, reach: "repo", addressed: false } as const));
  const draft = { fromAlias: SYSTEM, kind: "room", room: room.name, topic: `room ${room.id}`, body } as const;
  appendPost(store, room, { ts: post(store, draft, destinations).ts, fromAlias: SYSTEM, body });
}
