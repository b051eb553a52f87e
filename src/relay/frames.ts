import { Bell } from "../util/bell.ts";
import type { RelayClient } from "./client.ts";
import { HEARTBEAT_MS } from "./wire.ts";

// If the relay sends nothing for this long, the connection is taken to be dead.
const SILENCE_MS = 2.5 * HEARTBEAT_MS;
const MOST_QUEUED_CHARACTERS = 128 * 1024 * 1024;

/** What arrives on a socket that is being opened, until an abort. It throws when the socket fails or falls silent. */
export async function* framesOf(
  socket: WebSocket,
  { client, signal }: { client: RelayClient; signal: AbortSignal },
): AsyncGenerator<string> {
  const bell = new Bell(), queue: string[] = [];
  let failure: string | undefined, queued = 0;
  const fail = (reason: string): void => {
    failure ??= reason;
    bell.ring();
  };
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string" || failure) return;
    if ((queued += data.length) > MOST_QUEUED_CHARACTERS) return fail("it sends faster than this machine reads");
    queue.push(data);
    bell.ring();
  };
  socket.onerror = (event) => fail((event as ErrorEvent).message || "the socket failed");
  socket.onclose = () => fail("it closed the socket");
  try {
    while (!signal.aborted) {
      const frame = queue.shift();
      if (frame !== undefined) {
        queued -= frame.length;
        yield frame;
      } else if (failure) throw client.unreachable(failure);
      else if (!await bell.wait(SILENCE_MS, signal)) fail("it has fallen silent");
    }
  } finally {
    socket.close();
  }
}
