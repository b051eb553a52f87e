import { endClaimsOfDead } from "../../coordination/claims_holders.ts";
import { welcomeBack } from "../../coordination/comeback.ts";
import { registerCaller } from "../../delivery/registration.ts";
import { unknownAlias } from "../../identity/addressing.ts";
import { requireCaller, requireSameClient, requireSessionId } from "../../identity/caller.ts";
import * as registration from "../../identity/naming.ts";
import { ring } from "../../store/doorbell.ts";
import { unlist } from "../../store/names.ts";
import { aliasOwner, HUMAN, isEnded, type Peer, peerBySession } from "../../store/peers.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { optionalText, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

/** Liveness as upstream's JSON has it. */
export const ALIVE = { alive: true, dead: false, unknown: null } as const;

/** Makes the caller reachable. */
export const register = operation({
  name: "register",
  description: "Become reachable under an alias. Without one, an alias is made for you. Safe to repeat.",
  tool: "preApproved",
  input: v.object({
    alias: optionalText("The alias you want"),
    session_id: optionalText("Your session id, if it cannot be found out"),
    role: optionalText("What you do, for others to see"),
    include_metadata: v.optional(v.pipe(v.boolean(), v.description("Let others see your folder")), true),
  }),
  run(outer, { alias, session_id, role, include_metadata }) {
    const call = session_id === undefined ? outer : outer.fork({ sessionId: session_id });
    const before = peerBySession(call.store, requireSessionId(call), call.broker.root);
    const peer = registerCaller(call, { alias, role, anonymous: !include_metadata });
    const wasListed = before?.listed && before.brokerId === peer.brokerId;
    return { alias: peer.alias, session_id: peer.sessionId, status: wasListed ? "already_registered" : "registered" };
  },
});

/** Takes an alias off the list. */
export const deregister = operation({
  name: "deregister",
  description: "Take an alias off this repository's list. Its unread mail waits for whoever takes the alias next.",
  input: v.object({ alias: text("The alias") }),
  run(call, { alias }) {
    const peer = aliasOwner(call.store, call.broker.id, parseAlias(alias));
    if (!peer) throw unknownAlias(call, alias);
    unlist(call.store, peer);
    ring(call.store, peer.id);
    return { alias: peer.alias, session_id: peer.sessionId, deregistered: true };
  },
});

/** Changes the caller's alias. */
export const rename = operation({
  name: "rename",
  description: "Change your alias. Your mail and your rooms come with you.",
  tool: "preApproved",
  input: v.object({ new_alias: text("The alias you want") }),
  run(call, { new_alias }) {
    const peer = requireAgent(call);
    endClaimsOfDead(call); // Or they would come with a dead agent's alias.
    call.preload("processes");
    const rooms_renamed = call.store.write(() => {
      const rooms = registration.rename(call, peer, new_alias);
      welcomeBack(call.store, peer.id); // The alias may be that of an agent which was long gone.
      return rooms;
    });
    return {
      ok: true,
      old_alias: peer.alias,
      new_alias,
      rooms_renamed,
      keys_moved: 0,
      pins_moved: 0,
      warnings: [],
    };
  },
});

/** Who the caller is. */
export const whoami = operation({
  name: "whoami",
  description: "Your own alias and session id.",
  tool: "preApproved",
  input: v.object({}),
  run(call) {
    const peer = requireCaller(call);
    requireSameClient(call, peer);
    return { session_id: peer.sessionId, alias: peer.alias, alive: !isEnded(peer) };
  },
});

/** The caller, who must be a registered agent and not the person. */
export function requireAgent(call: Call): Peer {
  const peer = requireCaller(call);
  if (peer.alias !== HUMAN) return peer;
  throw new UserError("This is for an agent's session: run it inside an agent, or set C2C_MCP_SESSION_ID");
}
