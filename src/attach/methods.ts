import { finishReply } from "../delivery/reply.ts";
import { perform } from "../operations/operation.ts";
import { UserError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";
import * as v from "../util/schema.ts";
import type { Session } from "./session.ts";

type Method = (session: Session, params: unknown) => unknown;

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
    passing: v.optional(v.boolean(), false),
    max_chars: v.optional(
      v.pipe(v.number(), v.safeInteger(), v.minValue(SMALLEST_BATCH_CHARACTERS)),
      DEFAULT_BATCH_CHARACTERS,
    ),
  }, (session, arrival) => session.start(arrival)),

  turn: method(
    { origin: v.picklist(["person", "wake", "other"]), prompt: v.optional(v.string()) },
    ({ adapter }, { origin, prompt }) => adapter.turn(origin, prompt),
  ),

  take: method({}, ({ adapter }) => adapter.take()),

  settle: method({ ids: v.array(v.string()) }, ({ adapter }, { ids }) => ({ settled: adapter.settle(ids) })),

  idle: method({ answer: v.optional(v.string()) }, ({ adapter, attachment }, { answer }) => {
    attachment.endApproval();
    adapter.idle(answer);
  }),

  approval: method(
    { waiting: v.boolean() },
    ({ attachment }, { waiting }) => waiting ? attachment.beginApproval() : attachment.endApproval(),
  ),

  obstacle: method(
    { reason: v.optional(v.pipe(v.string(), v.maxLength(500))) },
    ({ adapter }, { reason }) => adapter.setObstacle(reason),
  ),

  tools: method({}, ({ toolbox }) =>
    toolbox.tools.map(({ name, description, inputSchema, isPreApproved }) => (
      { name, description, input_schema: inputSchema, pre_approved: isPreApproved }
    ))),

  tool: method(NAMED_CALL, async (session, { name, arguments: args }) => {
    const call = session.newCall();
    const { text, reminder, isError } = await session.toolbox.run(call, name, args);
    if (isError) finishReply(call, { delivered: false }); // A refusal is a result too, but shows no mail.
    return { text: reminder ? `${text}\n\n${reminder}` : text, is_error: isError };
  }),

  call: method(NAMED_CALL, (session, { name, arguments: args }) => {
    const operation = session.toolbox.operation(name);
    if (!operation) throw new UserError(`There is no operation ${quoted(name)}: the method \`tools\` lists them`);
    return perform(session.newCall(), operation, args);
  }),
}));

function method<Fields extends v.ObjectEntries>(
  fields: Fields,
  run: (session: Session, params: v.InferOutput<v.ObjectSchema<Fields, undefined>>) => unknown,
): Method {
  const schema = v.object(fields);
  return (session, params) => run(session, parsed(schema, params));
}

/** Checks part of a request, and refuses it with the name of the field that is wrong. */
export function parsed<Schema extends v.GenericSchema>(schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new UserError(`Cannot use ${v.getDotPath(issue) ?? "the request"}: ${issue.message.slice(0, 200)}`);
}
