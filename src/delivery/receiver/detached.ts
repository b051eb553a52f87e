import { detachedCommand } from "../../platform/children.ts";
import { selfCommand } from "../../platform/self.ts";
import type { Peer } from "../../store/peers.ts";
import type { Client } from "../client.ts";

/** The word after `c2c hook CLIENT` that makes it the receiver of the session that its payload names. */
export const RECEIVE = "--receive";

/** The arguments and the input that make a c2c a peer's receiver. */
export function receiverCall(client: Client, peer: Peer): { args: string[]; input: [string] } {
  return { args: ["hook", client.name, RECEIVE], input: [JSON.stringify({ session_id: peer.sessionId })] };
}

/**
 * Starts a peer's receiver, which outlives the caller and inherits its variables. The receiver begins work when the
 * returned value is disposed of.
 */
export function startReceiver(client: Client, peer: Peer): AsyncDisposable | undefined {
  const call = receiverCall(client, peer);
  let child: Deno.ChildProcess;
  try {
    // The receiver gets its own process session, since a client may kill a hook's whole process group.
    child = detachedCommand([...selfCommand(), ...call.args], { stdin: "piped" }).spawn();
  } catch {
    return undefined; // The hook still has mail to hand over, and the next hook tries again.
  }
  child.unref();
  return {
    async [Symbol.asyncDispose](): Promise<void> {
      const writer = child.stdin.getWriter();
      const payload = new TextEncoder().encode(call.input[0]);
      await writer.write(payload).then(() => writer.close()).catch(() => {});
    },
  };
}
