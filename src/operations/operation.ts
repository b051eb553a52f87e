import type { McpPush } from "../client_api/mcp_push.ts";
import type { Client } from "../delivery/client.ts";
import type { Check } from "../doctor/check.ts";
import type { Context } from "../identity/context.ts";
import type { Installer } from "../install/plan.ts";
import type { MissionAdapter } from "../mission/adapter.ts";
import type { Env } from "../platform/env.ts";
import type { Peer } from "../store/peers.ts";
import type { Launcher } from "../supervisor/launcher.ts";
import { BadCombination } from "../util/errors.ts";
import * as v from "../util/schema.ts";

/** All that c2c knows of a client. */
export interface KnownClient extends Client {
  installer?: () => Promise<Installer>;
  launcher?: () => Promise<Launcher>;
  mcpPush?: () => Promise<McpPush>;
  mission?: () => Promise<MissionAdapter>;
  /** What a running session is doing, where the client shows more than its hooks tell. */
  activity?(peer: Peer, env: Env): "idle" | "busy" | "waiting_for_approval" | undefined;
  /** The command that runs it with no terminal on a prompt from stdin, and prints its last answer. It widens nothing. */
  headless?: readonly string[];
  checks?: () => Promise<readonly Check[]>;
  /**
   * What it tells its children about its session, which a managed agent must not inherit. A final `*` stands for any
   * ending. A variable that satisfies `isShellOf` by itself need not be named.
   */
  identityVariables?: readonly string[];
}

/** The context in which operations run. */
export type Call = Context<KnownClient>;

/** One thing that c2c can do. Every front end calls these, so the rules are the same through all of them. */
export interface Operation<Input extends v.GenericSchema = v.GenericSchema, Result = unknown> {
  /** Also its name as a tool. */
  name: string;
  /** What it does, for a model choosing among tools. */
  description: string;
  /**
   * Whether agents get it as a tool. `install` pre-approves only those that do messaging: never one that changes a
   * guard, starts a program or opens a path it is given.
   */
  tool?: "preApproved" | "needsApproval";
  input: Input;
  /** The result is what `--json` prints. */
  run(call: Call, input: v.InferOutput<Input>): Result;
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
  { name, input: schema, run }: Operation<Input, Result>,
  input: v.InferInput<Input>,
): Result {
  const parsed = v.safeParse(schema, input, { abortEarly: true });
  if (parsed.success) return run(call, parsed.output);
  const [issue] = parsed.issues;
  throw new BadCombination(`Cannot use ${v.getDotPath(issue) ?? "the input"} for ${name}: ${issue.message}`);
}

/** Does `run` once the call's result has reached its caller, and never if it does not. */
export function afterDelivery(call: Call, run: () => void): void {
  call.afterReply.push({ run, [Symbol.dispose](): void {} });
}

/** Ends a call. Mail in its result is settled if that reached the caller, and is offered again if not. */
export function finishReply(call: Call, { delivered }: { delivered: boolean }): void {
  for (const step of call.afterReply.splice(0)) {
    using _ = step;
    if (delivered) step.run();
  }
}
