import { registerCaller } from "../../delivery/registration.ts";
import { readDefaultSession, writeDefaultSession } from "../../identity/default_session.ts";
import { peerBySession, registrationsOf } from "../../store/peers.ts";
import { DEFAULT_ROOM, sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { optionalText } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";
import { parseRoomAddress } from "../rooms/access.ts";
import { joinRoom } from "../rooms/membership.ts";

/** Registers the caller, with a session of its own if it has none, and joins a room. */
export const init = operation({
  name: "init",
  description: "Register and join a room, in one step. Safe to repeat.",
  input: v.object({
    alias: optionalText("The alias you want"),
    client: optionalText("Which client this is, if it cannot be found out"),
    room: v.optional(v.pipe(v.string(), v.description("The room to join; empty for none")), DEFAULT_ROOM),
  }),
  async run(outer, { alias, client, room }) {
    if (room) parseRoomAddress(outer.store, room);
    const stated = outer.statedSessionId;
    const call = outer.fork({ sessionId: stated ?? earlierSession(outer, alias) ?? `cli-${crypto.randomUUID()}` });
    const peer = registerCaller(call, { alias, client: client?.toLowerCase() });
    if (!stated) {
      writeDefaultSession(peer);
      if (outer.sessionId !== peer.sessionId) {
        outer.note(`note: others are registered here too, so first run: export C2C_MCP_SESSION_ID=${peer.sessionId}`);
      }
    }
    const joined = room ? await perform(call, joinRoom, { room_id: room, history_limit: 0 }) : {};
    if ("reason" in joined) outer.note(`note: not in ${room} yet: ${joined.reason}`);
    return {
      ok: true,
      session_id: peer.sessionId,
      alias: peer.alias,
      broker_root: peer.brokerRoot,
      client: peer.client,
      room: room || null,
    };
  },
});

/** The session that an earlier `init` made here, unless the caller now asks to be somebody else. */
function earlierSession(call: Call, alias: string | undefined): string | undefined {
  const { broker } = call;
  const sessionId = readDefaultSession(broker, call.note);
  const peer = registrationsOf(call.store, peerBySession(call.store, sessionId ?? "")?.id ?? 0)
    .find((peer) => peer.listed && peer.brokerId === broker.id && peer.sessionId === sessionId);
  const isAnothersShell = call.shellClient !== undefined && peer?.client !== call.shellClient.name;
  return peer && !isAnothersShell && sameAlias(alias ?? peer.alias, peer.alias) ? sessionId : undefined;
}
