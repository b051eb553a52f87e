import { requireSender } from "../../delivery/registration.ts";
import { callerKind, findCaller } from "../../identity/caller.ts";
import { copyOf, type Message } from "../../store/messages.ts";
import { humanPeer, type Peer } from "../../store/peers.ts";
import type { Call } from "../operation.ts";

/** Who deals with a message in this call. A script may deal with the person's mail, and with any ask, as the person but with no authority. */
export function partyTo(call: Call, message: Message, claimed?: string): Peer {
  const { store } = call;
  if (callerKind(call) !== "agent") {
    const person = humanPeer(store);
    if (message.senderId === person.id || copyOf(store, message, person.id)) return person;
    if (message.intent === "ask" && !findCaller(call)) return person;
  }
  return requireSender(call, claimed);
}
