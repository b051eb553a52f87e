import { Owner } from "../../mission/owner.ts";
import { Participant } from "../../mission/participant.ts";
import * as protocol from "../../mission/protocol.ts";
import * as operations from "../../operations/mission/participation.ts";
import { localZone } from "../../platform/time_zone.ts";
import type { RelayAddress } from "../../relay/config.ts";
import { BadCombination } from "../../util/errors.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { parseFutureMoment } from "../../util/moment.ts";
import * as v from "../../util/schema.ts";
import { type Command, command, type FlagValues } from "../command.ts";
import { group } from "../groups.ts";
import { columns, orElse } from "../render.ts";
import { textOrStdin } from "../text_input.ts";
import { formed, pathIn, STATE_FLAG, storedLine, TEXT_FLAG, textIn, upTo } from "./mission_flags.ts";
import { receivingCommands } from "./mission_receiving.ts";

const RELAY_FLAGS = {
  "relay-url": { value: "URL", help: "The relay, if not the invitation's or that of `c2c relay setup`" },
  token: { value: "TOKEN", help: "The relay's token, if `c2c relay setup` has not saved it for that URL" },
  "ca-bundle": { value: "FILE", help: "Certificates to trust for the relay" },
} as const;

function relayIn(flags: FlagValues<typeof RELAY_FLAGS>): Partial<RelayAddress> {
  return { url: flags["relay-url"], token: flags.token, caBundle: flags["ca-bundle"] && pathIn(flags, "ca-bundle") };
}

function describe({ terms, revoked_at, grants }: protocol.Overview): string[] {
  return [
    `mission ${terms.mission_id}${revoked_at ? `, revoked at ${revoked_at}` : ""}`,
    `digest ${protocol.digestOf(terms)}`,
    `title: ${escapeUntrustedLine(terms.title)}`,
    `objective: ${escapeUntrusted(terms.objective).replaceAll("\n", "\n  ")}`,
    ...grants.flatMap(({ grant_id, label, scopes, state, expires_at, revoked_at, peer }) => [
      `grant ${grant_id} for ${escapeUntrustedLine(label)}: ${scopes.join(" and ")}, ${state}` +
      (revoked_at ? ` at ${revoked_at}` : `, until ${expires_at}`),
      ...peer ? [`  "peer": ${JSON.stringify(peer)}`] : [],
    ]),
  ];
}

const create = command({
  summary: "Create a mission on a relay, and the private state that owns it",
  flags: {
    ...STATE_FLAG,
    title: { value: "TEXT", help: "Its name" },
    objective: { value: "TEXT", help: "What participants agree to take part in, or - for standard input" },
    ...RELAY_FLAGS,
  },
  examples: ["c2c mission create --state ~/missions/owner --title Release --objective 'Share review notes'"],
  async run({ call, flags, reply }) {
    const mission = await operations.create(call, {
      state: pathIn(flags, "state"),
      title: formed("--title", flags.title, protocol.Label),
      objective: formed("--objective", await textOrStdin(flags.objective), protocol.Objective),
      relay: relayIn(flags),
    });
    reply(mission, ({ mission_id, mission_digest }) => [`mission ${mission_id}`, `digest ${mission_digest}`]);
  },
});

const invite = command({
  summary: "As the owner: make a grant, and write its invitation to a file",
  flags: {
    ...STATE_FLAG,
    label: { value: "TEXT", help: "Whom it is for" },
    out: { value: "FILE", help: "A new file outside Git. It is a secret" },
    scopes: { value: "LIST", help: "What it allows: read, append or both (read,append)" },
    expires: { value: "WHEN", help: "A delay or a time, within a year (24h)" },
  },
  examples: ["c2c mission invite --state ~/missions/owner --label laptop --out ~/missions/laptop.json"],
  async run({ flags, reply }) {
    const invitation_file = pathIn(flags, "out");
    const terms = {
      label: formed("--label", flags.label, protocol.Label),
      scopes: flags.scopes?.split(/, */).map((scope) => formed("--scopes", scope, protocol.Scope)) ??
        [...protocol.SCOPES],
      expires_at: new Date(parseFutureMoment(flags.expires ?? "24h", localZone) * 1000).toISOString(),
    };
    const grant = await new Owner(pathIn(flags, "state")).invite(invitation_file, terms);
    reply(
      { ...grant, invitation_file },
      () => [`grant ${grant.grant_id}, until ${grant.expires_at}`, `hand over ${invitation_file} privately`],
    );
  },
});

const revoke = command({
  summary: "As the owner: revoke a grant or the whole mission, for good",
  flags: {
    ...STATE_FLAG,
    "grant-id": { value: "UUID", help: "This grant" },
    mission: { help: "The mission, with every grant" },
  },
  async run({ flags, reply }) {
    const grantId = formed("--grant-id", flags["grant-id"], v.optional(protocol.Uuid));
    if (flags.mission === Boolean(grantId)) throw new BadCombination("Say what to revoke: --grant-id or --mission");
    const owner = new Owner(pathIn(flags, "state"));
    await owner.revoke(grantId);
    reply(await owner.inspect(), describe);
  },
});

const readback = command({
  summary: "As the owner: show the mission and its grants as the relay has them",
  flags: STATE_FLAG,
  async run({ flags, reply }) {
    reply(await new Owner(pathIn(flags, "state")).inspect(), describe);
  },
});

const importInvitation = command({
  summary: "Make a participant's private state from an invitation. It accepts nothing",
  flags: {
    ...STATE_FLAG,
    "invitation-file": { value: "FILE", help: "The invitation, owner-only and outside Git" },
    ...RELAY_FLAGS,
  },
  async run({ call, flags, reply }) {
    const input = { state: pathIn(flags, "state"), file: pathIn(flags, "invitation-file"), relay: relayIn(flags) };
    reply(await operations.importInvitation(call, input), describe);
  },
});

const inspect = command({
  summary: "Show the mission's terms and digest, and who takes part",
  flags: STATE_FLAG,
  async run({ flags, reply }) {
    reply(await new Participant(pathIn(flags, "state")).inspect(), describe);
  },
});

const accept = command({
  summary: "Accept the terms that you have read, which ties the grant to this state's key",
  flags: { ...STATE_FLAG, digest: { value: "DIGEST", help: "As inspect shows it" } },
  async run({ flags, reply }) {
    const mission_digest = formed("--digest", flags.digest, protocol.Digest);
    const participant = new Participant(pathIn(flags, "state"));
    await participant.accept(mission_digest);
    reply(
      { mission_id: participant.invitation.mission_id, mission_digest, peer: participant.signer },
      ({ peer }) => ["accepted; a receiver admits this participant with", `"peer": ${JSON.stringify(peer)}`],
    );
  },
});

const observe = command({
  summary: "Sign plain text into the mission. It wakes nobody",
  flags: { ...STATE_FLAG, ...TEXT_FLAG },
  async run({ flags, reply }) {
    reply(await operations.observe(pathIn(flags, "state"), await textIn(flags)), storedLine);
  },
});

const observations = command({
  summary: "Read one page of the mission, and check its signatures. It moves no receiver's cursor",
  flags: {
    ...STATE_FLAG,
    after: { value: "CURSOR", help: "Start after this (0)" },
    limit: { value: "N", help: `At most so many (${protocol.MAX_PAGE_SIZE}, which is also the most)` },
  },
  async run({ flags, reply }) {
    const page = await operations.observations(pathIn(flags, "state"), {
      after: formed("--after", flags.after ?? "0", protocol.Cursor),
      limit: upTo("--limit", flags.limit, protocol.MAX_PAGE_SIZE),
    });
    reply(page, ({ observations, next_cursor, has_more }) => [
      ...orElse(
        columns(
          observations.map(({ cursor, event_id, from, text }) => [cursor, event_id, from, text ?? "NOT VERIFIED"]),
        ),
        "(no observations)",
      ),
      `cursor ${next_cursor}${has_more ? "; there is more" : ""}`,
    ]);
  },
});

/** `c2c mission` and its commands. Each needs the network, and opens the paths that it is given. */
export async function missionCommands(): Promise<Record<string, Command>> {
  const owning = { create, invite, revoke, readback };
  const joining = { import: importInvitation, inspect, accept, observe, observations };
  const all = Object.entries({ ...owning, ...joining, ...await receivingCommands() });
  return {
    mission: group("mission", "Signed messages from one chosen peer to one chosen harness"),
    ...Object.fromEntries(all.map(([name, command]) => [`mission ${name}`, { ...command, access: "open" }])),
  };
}
