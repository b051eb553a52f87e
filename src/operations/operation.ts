import type { KnownClient } from "../client_api/client.ts";
import type { Context } from "../identity/context.ts";
import { BadCombination } from "../util/errors.ts";
import * as v from "../util/schema.ts";

/** The context in which operations run. */
export type Call = Context<KnownClient>;

/** One thing that c2c can do. Every front end calls these, so the rules are the same through all of them. */
export interface Operation<Input extends v.GenericSchema = v.GenericSchema, Result = unknown> {
  /** Also its name as a tool. */
  name: string;
  /** What it does, for a model choosing among tools. */
  description: string;
  /**
   * Whether agents get it as a tool. `install` pre-approves only those that do messaging: never a tool that changes a
   * guard, starts a program or opens a path it is given.
   */
  tool?: "preApproved" | "needsApproval";
  input: Input;
  /** The result is what `--json` prints. */
  run(call: Call, input: v.InferOutput<Input>): Result;
  /** What a tool says after its result, where the JSON has no place for that. */
  reminder?(result: Awaited<Result>): string;
}

/** Declares an operation, inferring its types. */
export function operation<Input extends v.GenericSchema, Result>(
  definition: Operation<Input, Result>,
): Operation<Input, Result> {
  return definition;
}

/** Checks an operation's input, then runs it. Once the result has been delivered, call {@link finishReply}. */
export function perform<Input extends v.GenericSchema, Result>(
  call: Call,
  { input: schema, run }: Operation<Input, Result>,
  input: v.InferInput<Input>,
): Result {
  const parsed = v.safeParse(schema, input, { abortEarly: true });
  if (parsed.success) return run(call, parsed.output);
  const [issue] = parsed.issues;
  throw new BadCombination(`Cannot use the ${v.getDotPath(issue) ?? "input"}: ${issue.message}`);
}
