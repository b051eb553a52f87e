import type { Client } from "../delivery/client.ts";
import { finishReply } from "../delivery/reply.ts";
import type { Call } from "../operations/operation.ts";
import { VERSION } from "../platform/self.ts";
import { unlessOutage } from "../store/store_errors.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { lines } from "../util/lines.ts";
import { quoted } from "../util/names.ts";
import * as v from "../util/schema.ts";
import { METHODS, parsed } from "./methods.ts";
import { Session } from "./session.ts";

/** The two ends of the pipe, and whose it is. */
export interface Connection {
  clientName: string;
  input: AsyncIterable<Uint8Array>;
  /** Writes a line whole, or throws. */
  print: (line: string) => void;
}

const PROTOCOL = 1;

const ID = v.object({ id: v.union([v.string(), v.number()]) });
const REQUEST = v.object({ method: v.string(), params: v.optional(v.unknown(), {}) });

/** Serves the parent process until its input ends, or its session does. */
export async function serve(call: Call, { clientName, input, print }: Connection): Promise<void> {
  const closed = Promise.withResolvers<void>();
  const emit = (message: object): void => print(JSON.stringify(message));
  let isAnswering = false;
  using session = new Session(call, {
    harness: { client: call.client(clientName) ?? unknownClient(clientName), pid: Deno.ppid },
    sink: {
      emit,
      close: (error) => error === undefined ? closed.resolve() : closed.reject(error),
      isAnswering: () => isAnswering,
    },
  });
  emit({ event: "ready", protocol: PROTOCOL, version: VERSION });

  const answerEach = async (): Promise<void> => {
    for await (const line of lines(input)) {
      if (!line.trim()) continue;
      isAnswering = true;
      const answer = await answerTo(session, line);
      isAnswering = false;
      emit(answer);
      // Mail that cannot be settled now comes again as a repeat.
      unlessOutage(() => finishReply(call, { delivered: !("error" in answer) }));
    }
  };
  await Promise.race([answerEach(), closed.promise]);
}

async function answerTo(session: Session, line: string): Promise<object> {
  let id: string | number | null = null;
  try {
    const request = parseLine(line);
    ({ id } = parsed(ID, request));
    const { method: name, params } = parsed(REQUEST, request);
    const method = METHODS.get(name);
    if (!method) throw new UserError(`There is no method ${quoted(name)}: choose ${[...METHODS.keys()].join(", ")}`);
    return { id, result: await method(session, params) ?? {} };
  } catch (error) {
    // One request that fails, even by a bug, must not leave the session deaf.
    return { id, error: { message: messageOf(error) } };
  }
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new UserError(`Cannot read the line ${quoted(line)}: send one JSON object on each line`, { cause });
  }
}

function unknownClient(name: string): Client {
  if (!/^[a-z]\w{0,31}$/.test(name)) {
    throw new UserError(`Cannot use ${quoted(name)} as a client's name: give one word of up to 32 letters or digits`);
  }
  const none = (): undefined => undefined;
  return { name, title: name, processNames: [], isShellOf: () => false, sessionId: none, shellOutputLimit: 10_000 };
}
