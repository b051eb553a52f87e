import { finishReply } from "../delivery/reply.ts";
import { failureFrom } from "../delivery/turn/failure.ts";
import type { Call } from "../operations/operation.ts";
import { autoJoin } from "../operations/rooms/membership.ts";
import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { offeredTools, runPluginTool } from "./plugin_tools.ts";
import type { Session } from "./session.ts";

/** `request` carries what belongs to this one request: its signal, and the mail to settle with its answer. */
type Method = (session: Session, params: unknown, request: Call) => unknown;

const DEFAULT_BATCH_CHARACTERS = 30_000;
// Room for a preview and its wrapping.
const SMALLEST_BATCH_CHARACTERS = 2000;

const NAMED_CALL = { name: v.string(), arguments: v.optional(v.record(v.string(), v.unknown()), {}) };

/** What a harness may ask, by name. */
export const METHODS: ReadonlyMap<string, Method> = new Map(Object.entries({
  start: method({
    session_id: v.string(),
    alias: v.optional(v.string()),
    parent_session_id: v.optional(v.string()),
    pid: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(2), v.maxValue(2 ** 31 - 1))),
    passing: v.optional(v.boolean(), false),
    max_chars: v.optional(
      v.pipe(v.number(), v.safeInteger(), v.minValue(SMALLEST_BATCH_CHARACTERS)),
      DEFAULT_BATCH_CHARACTERS,
    ),
  }, (session, arrival) => session.start(arrival)),

  turn: method(
    { origin: v.picklist(["person", "wake", "other"]), prompt: v.optional(v.string()) },
    async (session, { origin, prompt }) => {
      await session.tellWatcher("prompt");
      return session.adapter.turn(origin, prompt);
    },
  ),

  take: method({}, async (session) => {
    await session.tellWatcher("tool");
    return session.adapter.take();
  }),

  settle: method({ ids: v.array(v.string()) }, ({ adapter }, { ids }) => (
    { settled: adapter.report({ type: "settle", ids }).settled }
  )),
  idle: method(
    { answer: v.optional(v.string()) },
    ({ adapter }, { answer }) => adapter.endTurn({ type: "stop", answer }),
  ),
  abort: method({}, ({ adapter }) => adapter.endTurn({ type: "abort" })),
  fail: method({
    message: v.optional(v.string()),
    code: v.optional(v.union([v.string(), v.number()])),
    will_retry: v.optional(v.boolean(), false),
    keeps_text: v.optional(v.boolean(), false),
  }, ({ adapter }, { message, code, will_retry, keeps_text }) => {
    const event = {
      type: "fail",
      ...failureFrom(message, code),
      willRetry: will_retry,
      keepsText: keeps_text,
    } as const;
    return will_retry ? void adapter.report(event) : adapter.endTurn(event);
  }),
  compacted: method({}, (session) => session.compacted()),
  approval: method(
    { waiting: v.boolean() },
    ({ adapter }, { waiting }) => void adapter.report({ type: "approval", isOpen: waiting }),
  ),
  obstacle: method(
    { reason: v.optional(v.pipe(v.string(), v.maxLength(500))) },
    ({ adapter }, { reason }) => void adapter.report({ type: "obstacle", reason }),
  ),

  join: method({ room: v.string() }, (session, { room }, request) => autoJoin(session.newCall(request), room)),

  tools: method(
    { all: v.optional(v.boolean(), false) },
    ({ toolbox }, { all }, request) =>
      (all ? toolbox.tools : offeredTools(request, toolbox)).map((
        { name, description, inputSchema, isPreApproved },
      ) => (
        { name, description, input_schema: inputSchema, pre_approved: isPreApproved }
      )),
  ),

  tool: method(NAMED_CALL, async (session, asked, request) => {
    const call = session.newCall(request);
    const { text, reminder, isError } = await runPluginTool(call, session.toolbox, asked);
    if (isError) finishReply(call, { delivered: false }); // An error result shows no mail, so it settles none.
    return { text: reminder ? `${text}\n\n${reminder}` : text, is_error: isError };
  }),

  call: method(
    NAMED_CALL,
    (session, { name, arguments: args }, request) => session.toolbox.perform(session.newCall(request), name, args),
  ),
}));

function method<Fields extends v.ObjectEntries>(
  fields: Fields,
  run: (session: Session, params: v.InferOutput<v.ObjectSchema<Fields, undefined>>, request: Call) => unknown,
): Method {
  const schema = v.object(fields);
  return (session, params, request) => run(session, parsed(schema, params), request);
}

/** Checks part of a request, and refuses it with the name of the field that is wrong. */
export function parsed<Schema extends v.GenericSchema>(schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new UserError(`Cannot use ${v.getDotPath(issue) ?? "the request"}: ${issue.message.slice(0, 200)}`);
}
