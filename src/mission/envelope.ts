import { BadCombination } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { exactly, fromJson, MAX_TEXT_SCALARS, scalarsIn, Text, Uuid } from "./protocol.ts";

const SCHEMA = "agenttool-session-message/v1";

/** The kinds of envelope. An `ack` is stored, and wakes nobody. */
export const Kind = v.picklist(["message", "ack"], "give message or ack");

const Wire = exactly({ schema: v.literal(SCHEMA), to: Uuid, kind: Kind, text: Text, in_reply_to: v.optional(Uuid) });

/** A message for one route, which travels as the text of an observation. */
export type Envelope = Omit<v.InferOutput<typeof Wire>, "schema">;

/** Writes an envelope, or refuses it. */
export function wrap({ to, kind, text, in_reply_to }: Envelope): string {
  if (text.trim() === "") throw new BadCombination("The text is empty: write the message into the file");
  if (kind === "ack" && !in_reply_to) throw new BadCombination("An ack names its event: add --in-reply-to");
  const serialized = JSON.stringify({ schema: SCHEMA, to, kind, text, in_reply_to });
  const excess = scalarsIn(serialized) - MAX_TEXT_SCALARS;
  if (excess <= 0) return serialized;
  throw new BadCombination(
    `The whole envelope must fit ${MAX_TEXT_SCALARS} Unicode scalars: shorten the text by ${excess}`,
  );
}

/** Parses an observation's text as an envelope; `undefined` if it is not a valid envelope. */
export function unwrap(serialized: string): Envelope | undefined {
  const wire = fromJson(Wire, serialized);
  if (!wire || (wire.kind === "ack" && !wire.in_reply_to)) return undefined;
  const { schema: _, ...envelope } = wire;
  return envelope;
}
