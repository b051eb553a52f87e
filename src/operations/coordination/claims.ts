import { advanceClaims } from "../../coordination/claims_advance.ts";
import { endClaimsOfDead } from "../../coordination/claims_holders.ts";
import type { Target } from "../../coordination/claims_queue.ts";
import {
  MAX_CLAIMS,
  refusal,
  releaseClaims,
  requestClaims,
  tooManyClaims,
} from "../../coordination/claims_requests.ts";
import { describeBlockers, describeTargets } from "../../coordination/claims_wording.ts";
import { requireSender } from "../../delivery/registration.ts";
import { claimedPaths } from "../../repository/claimed_paths.ts";
import { areClaimsDue, type Claim, claimsIn, claimsOf } from "../../store/claims.ts";
import { type Peer, peerById } from "../../store/peers.ts";
import { unlessOutage } from "../../store/store_errors.ts";
import { MAX_SECONDS } from "../../util/duration.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { flag, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";

const MAX_NAME_LENGTH = 64;

/** A claim, or one target of a queued request, as JSON. */
export interface ClaimRow extends Pick<Claim, "kind" | "target" | "state" | "since"> {
  alias: string;
  task?: string;
  expires_at?: number;
  for_sec?: number;
}

/** How a request stands. */
export interface ClaimResult {
  state: "held" | "queued";
  claims: ClaimRow[];
  /** What it waits for. */
  blocked_by: ClaimRow[];
  /** The outcome and the next step, in words. */
  summary: string;
}

const TARGET_FIELDS = {
  paths: texts("Files, folders or globs in this repository"),
  names: texts("Other things, such as test-db or port-3000"),
};

/** Claims paths and names, all or none. */
export const claim = operation({
  name: "claim",
  description: "Reserve files or a named resource before you use them, so that other agents keep off. It fails if " +
    "another holds any of them. Repeat it to renew.",
  tool: "preApproved",
  input: v.object({
    ...TARGET_FIELDS,
    for_sec: v.optional(v.pipe(v.number(), v.description("Give it up after this long"))),
    queue: flag("If it is taken, wait in line: mail wakes you when it is yours"),
  }),
  run(call, { paths, names, for_sec, queue }): ClaimResult {
    if (paths.length + names.length === 0) {
      throw new BadCombination("Say what to claim: a path, or a name as in `c2c claim --name test-db`");
    }
    if (for_sec !== undefined && !(for_sec >= 1 && for_sec <= MAX_SECONDS)) {
      throw new BadCombination("A claim lasts from 1 second to 100 years: give a time such as 30min, or none");
    }
    const { store } = call, peer = requireSender(call), targets = targetsOf(call, peer, { paths, names });
    endClaimsOfDead(call);
    const { claims, blockers } = requestClaims(store, peer, { targets, forSeconds: for_sec, mayQueue: queue });
    const rows = { claims: rowsOf(call, claims), blocked_by: rowsOf(call, blockers) };
    if (blockers.length === 0) {
      const summary = `You hold ${describeTargets(claims)}. Run \`c2c release\` when you are done.`;
      return { state: "held", ...rows, summary };
    }
    const obstacle = describeBlockers(store, blockers);
    if (queue) {
      const queued = describeTargets(claims.filter(({ state }) => state === "queued"));
      const summary = `You are queued for ${queued}: ${obstacle}. Mail will wake you when it is yours, so do other ` +
        "work or end your turn.";
      return { state: "queued", ...rows, summary };
    }
    const error = `Cannot claim ${describeTargets(targets)}: ${obstacle}. Work on something else, write to ${
      rows.blocked_by[0]!.alias
    }, or repeat this with --queue to be woken when it is yours`;
    throw refusal(error, { state: "refused", ...rows, error });
  },
});

/** Ends claims and queued requests. */
export const release = operation({
  name: "release",
  description: "End some of your claims or, with no arguments, all of them and your places in the queue.",
  tool: "preApproved",
  input: v.object(TARGET_FIELDS),
  run(call, { paths, names }): { released: ClaimRow[] } {
    const { store } = call, peer = requireSender(call);
    // Models leave `--name` out when they release.
    const ownNames = claimsOf(store, peer.id).filter(({ kind }) => kind === "name").map(({ target }) => target);
    const { name = [], path = [] } = Object.groupBy(
      paths,
      (typed) => ownNames.includes(typed.toLowerCase()) ? "name" : "path",
    );
    const targets = targetsOf(call, peer, { paths: path, names: [...names, ...name] });
    endClaimsOfDead(call);
    return { released: rowsOf(call, releaseClaims(store, peer, targets.length > 0 ? targets : undefined)) };
  },
});

/** The claims that concern the caller's repository. */
export const listClaims = operation({
  name: "claims",
  description: "Who has claimed what in this repository, and who is queued.",
  tool: "preApproved",
  input: v.object({}),
  run(call): ClaimRow[] {
    const { store, broker } = call;
    unlessOutage(() => {
      endClaimsOfDead(call);
      if (areClaimsDue(store)) store.write(() => advanceClaims(store));
    });
    const claims = claimsIn(store, broker.id);
    return rowsOf(call, claims.sort((a, b) => a.state.localeCompare(b.state) || a.requestId - b.requestId));
  },
});

/** A list of texts that may be left out. */
function texts(description: string): v.GenericSchema<string[] | undefined, string[]> {
  return v.optional(v.pipe(v.array(v.string()), v.description(description)), []);
}

function targetsOf(call: Call, peer: Peer, { paths, names }: { paths: string[]; names: string[] }): Target[] {
  if (names.length > MAX_CLAIMS) throw tooManyClaims();
  const brokerId = call.broker.id;
  const named = names.map(parseName).map((target): Target => (
    { brokerId: /^port-\d+$/.test(target) ? null : brokerId, kind: "name", target }
  ));
  if (paths.length === 0) return named;
  // Only a tool's call states its session, and the server that runs it may be in another folder than the agent.
  const folder = (call.options.sessionId && peer.cwd) || call.cwd;
  const claimed = claimedPaths(call, paths, { folder, home: peer.worktree ?? folder, limit: MAX_CLAIMS });
  if (!claimed) throw tooManyClaims();
  return [...claimed.map((target): Target => ({ brokerId, kind: "path", target })), ...named];
}

/** A name in lower case, and with the usual spellings of a port made one. */
function parseName(text: string): string {
  if (/^\w[\w.:/@-]*$/.test(text) && text.length <= MAX_NAME_LENGTH) {
    return text.toLowerCase().replace(/^(?:port[-_:]?|localhost:)(\d+)$/, "port-$1");
  }
  throw new UserError(
    `Cannot use the name ${quoted(text)}: give 1 to ${MAX_NAME_LENGTH} letters, digits or ._-:/@, such as test-db`,
  );
}

function rowsOf({ store }: Call, claims: readonly Claim[]): ClaimRow[] {
  return claims.map(({ peerId, kind, target, state, since, expiresAt, forSeconds }) => {
    const { alias, task } = peerById(store, peerId);
    return { alias, kind, target, state, since, ...present({ task, expires_at: expiresAt, for_sec: forSeconds }) };
  });
}
