import { exists } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import * as v from "../util/schema.ts";
import type { MissionAdapter } from "./adapter.ts";
import { type Envelope, unwrap } from "./envelope.ts";
import { verifiedStatement } from "./observations.ts";
import { readPrivateJson } from "./private_files.ts";
import { checked, Cursor, Digest, exactly, Instant, type Observation, Signer, Uuid } from "./protocol.ts";

/** What an operator writes to bind a state. */
export const BindingConfig = exactly({
  mission_digest: Digest,
  peer: Signer,
  target: v.looseObject({ kind: v.string("give the kind as text") }, "give an object with a kind"),
  after: Cursor,
  expires_at: Instant,
});

const Binding = v.object({ ...BindingConfig.entries, route_id: Uuid, mission_id: Uuid, grant_id: Uuid });

/** Routes one peer's messages to one harness. A binding never changes. */
export type Binding = v.InferOutput<typeof Binding>;

/** Where a state keeps its binding. */
export function bindingPath(state: string): string {
  return `${state}/wake/binding.json`;
}

/** A state's binding. */
export function readBinding(state: string): Binding {
  if (!exists(bindingPath(state))) throw new UserError(`${state} is not bound: run \`c2c mission bind\` first`);
  return readPrivateJson(bindingPath(state), Binding);
}

/** A hash that identifies a binding, and changes if the binding is edited. */
export function fingerprintOf(binding: Binding): string {
  return sha256Hex(JSON.stringify(v.parse(Binding, binding)));
}

/** The adapter for a target, and the target as that adapter takes it. */
export function adapterFor(
  { kind, ...fields }: Binding["target"],
  adapters: readonly MissionAdapter[],
): { adapter: MissionAdapter; target: object } {
  const adapter = adapters.find((candidate) => candidate.kind === kind);
  if (!adapter) {
    throw new UserError(`Cannot use that kind of target: choose from ${adapters.map(({ kind }) => kind).join(", ")}`);
  }
  const refuse = (problem: string): UserError => new UserError(`Cannot use the ${kind} target: ${problem}`);
  return { adapter, target: checked(exactly(adapter.fields as v.ObjectEntries), fields, refuse) };
}

/** The message in an observation, if the pinned peer signed it, in this mission, for this route. */
export async function admit(
  observation: Observation,
  binding: Binding,
): Promise<(Envelope & { event_id: string }) | undefined> {
  const statement = await verifiedStatement(observation, { ...binding, signers: [binding.peer] });
  const envelope = statement && unwrap(statement.text);
  return envelope?.to === binding.route_id ? { ...envelope, event_id: statement!.event_id } : undefined;
}
