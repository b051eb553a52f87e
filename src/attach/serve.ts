import type { Client } from "../delivery/client.ts";
import type { Call } from "../operations/operation.ts";
import { VERSION } from "../platform/self.ts";
import { UserError } from "../util/errors.ts";
import { lines } from "../util/lines.ts";
import { quoted } from "../util/names.ts";
import { Requests } from "./requests.ts";
import { Session } from "./session.ts";

/** The pipe to a harness, and the name of the client at its other end. */
export interface Connection {
  clientName: string;
  input: AsyncIterable<Uint8Array>;
  /** Writes a line whole, or throws. */
  print: (line: string) => void;
}

const PROTOCOL = 1;

/** Serves the parent process until its input ends, or its session does. */
export async function serve(call: Call, { clientName, input, print }: Connection): Promise<void> {
  const closed = Promise.withResolvers<void>();
  const emit = (message: object): void => print(JSON.stringify(message));
  using session: Session = new Session(call, {
    harness: { client: call.client(clientName) ?? unknownClient(clientName), pid: Deno.ppid },
    sink: {
      emit,
      close: (error) => error === undefined ? closed.resolve() : closed.reject(error),
      isAnswering: () => requests.isAnswering,
    },
  });
  const requests = new Requests(call, { session, emit, onError: closed.reject });
  emit({ event: "ready", protocol: PROTOCOL, version: VERSION });
  await Promise.race([requests.answerAll(lines(input)), closed.promise]);
}

function unknownClient(name: string): Client {
  if (!/^[a-z]\w{0,31}$/.test(name)) {
    throw new UserError(`Cannot use ${quoted(name)} as a client's name: give one word of up to 32 letters or digits`);
  }
  const none = (): undefined => undefined;
  return { name, title: name, processNames: [], isShellOf: () => false, sessionId: none, shellOutputLimit: 10_000 };
}
