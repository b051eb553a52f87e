import { Device, holds } from "../../mission/device.ts";
import { type Envelope, wrap } from "../../mission/envelope.ts";
import { verifiedStatement } from "../../mission/observations.ts";
import { Owner } from "../../mission/owner.ts";
import { Invitation, Participant, type Standing, type Stored } from "../../mission/participant.ts";
import { createPrivateJson, readPrivateJson } from "../../mission/private_files.ts";
import { checked, digestOf, type Page, type Statement, type Terms, Text } from "../../mission/protocol.ts";
import { findRelay, parseRelayUrl, parseToken, type RelayAddress } from "../../relay/config.ts";
import { relayFiles } from "../../relay/files.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import type { Call } from "../operation.ts";

/** An observation, with what it says if its signature holds. */
export type ObservationRow = Page["observations"][number] & Partial<Statement> & { verified: boolean; from?: string };

/** The relay for a new state. The user's saved token goes only to the relay that it was saved for. */
function relayFor(call: Call, given: Partial<RelayAddress>): RelayAddress {
  const { env } = call;
  const saved = findRelay(relayFiles(call).config, { env });
  const url = given.url ? parseRelayUrl(given.url) : saved?.url;
  if (!url) throw new BadCombination("No relay is set up: give --relay-url, or run `c2c relay setup`");
  const own = url === saved?.url ? saved : undefined;
  const token = given.token ?? own?.token;
  return { url, token: token && parseToken(token), caBundle: given.caBundle ?? own?.caBundle };
}

/** Creates a mission. */
export async function create(
  call: Call,
  input: Pick<Terms, "title" | "objective"> & { state: string; relay: Partial<RelayAddress> },
): Promise<Owner["mission"]> {
  const { state, relay, ...words } = input;
  return (await Owner.create(state, { ...words, relay: relayFor(call, relay) })).mission;
}

/** Makes a participant's state from an invitation. It accepts nothing. */
export async function importInvitation(
  call: Call,
  { state, file, relay }: { state: string; file: string; relay: Partial<RelayAddress> },
): Promise<Standing> {
  const invitation = readPrivateJson(file, Invitation);
  const inUse = new UserError(`${state} is in use, and a state serves one grant: name a new folder`);
  if (holds(state, "invitation")) throw inUse;
  if (!holds(state, "owner")) {
    await Device.enrol(state, relayFor(call, { ...relay, url: relay.url ?? invitation.relay_url }));
  } else if (new Owner(state).mission.mission_id !== invitation.mission_id) throw inUse;
  // The invitation is tried before it is saved, so that after a failure the same command can be run again.
  const standing = await new Participant(state, invitation).inspect();
  if (!createPrivateJson(`${state}/invitation.json`, invitation)) throw inUse;
  return standing;
}

/**
 * Reads one page, as the owner if this is the owner's state, and checks each signature against the keys that the relay
 * lists.
 */
export async function observations(
  state: string,
  request: { after: string; limit?: number },
): Promise<Omit<Page, "observations"> & { observations: ObservationRow[] }> {
  const reader = holds(state, "owner") ? new Owner(state) : new Participant(state);
  const page = await reader.page(request);
  const { terms, grants } = await reader.inspect();
  const scope = { ...terms, mission_digest: digestOf(terms), signers: grants.map(({ peer }) => peer) };
  const rows = page.observations.map(async (observation): Promise<ObservationRow> => {
    const statement = await verifiedStatement(observation, scope);
    const from = grants.find(({ grant_id }) => grant_id === statement?.grant_id)?.label;
    return { ...statement, from, verified: statement !== undefined, ...observation };
  });
  return { ...page, observations: await Promise.all(rows) };
}

/** Appends plain text, which is for no route and wakes nobody. */
export function observe(state: string, text: string): Promise<Stored> {
  const refuse = (problem: string): UserError => new BadCombination(`Cannot use the text: ${problem}`);
  return new Participant(state).observe(checked(Text, text, refuse));
}

/** Appends a message for a route. */
export function send(state: string, envelope: Envelope): Promise<Stored> {
  return new Participant(state).observe(wrap(envelope));
}
