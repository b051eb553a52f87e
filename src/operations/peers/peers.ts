import { agentStatus, statusFields } from "../../delivery/status/status.ts";
import { survey, type Surveyed } from "../../delivery/status/survey.ts";
import type { Liveness } from "../../identity/liveness.ts";
import { NO_REPOSITORY } from "../../identity/repository.ts";
import { findUnreported } from "../../identity/unreported.ts";
import { brokerById, fingerprintOf } from "../../store/brokers.ts";
import { isWithin } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, present, text } from "../fields.ts";
import { operation } from "../operation.ts";
import { ALIVE } from "./identity.ts";
import { overlapsReader } from "./overlaps.ts";
import { presenceReader } from "./presence.ts";

const LIVELIEST_FIRST: readonly Liveness[] = ["alive", "unknown", "dead"];

/** Who can be written to. */
export const list = operation({
  name: "list",
  description: "The agents that you can write to: what each is doing, and whether a message would wake it.",
  tool: "preApproved",
  input: v.object({
    all: flag("Include sessions that have ended"),
    alive_only: flag("Only sessions known to be running"),
    global: flag("Every repository on this machine"),
    match: optionalText("Only aliases that contain this"),
  }),
  run(call, { all, alive_only, global, match = "" }) {
    findUnreported(call);
    const broker = global ? undefined : call.broker;
    const found = survey(call, all ? "all" : "unended", broker).filter(({ peer, state }) =>
      peer.alias.toLowerCase().includes(match.toLowerCase()) &&
      (alive_only ? state === "alive" : all || state !== "dead")
    );
    // Everything outside a repository shares one broker, so its list would otherwise be everybody's.
    const isCatchAll = broker && !all && !call.roots.named && fingerprintOf(broker) === NO_REPOSITORY;
    const shown = found.filter(({ peer }) => !isCatchAll || !peer.cwd || isWithin(peer.cwd, call.cwdIfAny ?? "/"));
    if (shown.length < found.length) {
      call.note(`${found.length - shown.length} more registered outside this folder: \`c2c list --all\` shows them`);
    }
    const presenceOf = presenceReader(call), overlapsOf = overlapsReader(call);
    return shown.map(({ peer, state }) => {
      const place = global ? brokerById(call.store, peer.brokerId) : undefined;
      return {
        session_id: peer.sessionId,
        alias: peer.alias,
        alive: ALIVE[state],
        state,
        registered_at: peer.registeredAt,
        ...present({ pid: peer.pid, client_type: peer.client, cwd: peer.cwd, role: peer.role }),
        ...presenceOf(peer, state !== "dead"),
        ...overlapsOf(peer),
        ...statusFields(agentStatus(call, peer, { liveness: state })),
        ...(place && { repo_fp: fingerprintOf(place) ?? place.kind, repo_path: place.repoPath ?? place.root }),
      };
    });
  },
});

/** Looks for a peer by part of its alias. */
export const find = operation({
  name: "find",
  description: "Search this repository and the machine-wide broker for an alias or a session id.",
  input: v.object({ pattern: text("Part of an alias, or a whole session id"), global: flag("Every repository too") }),
  run(call, { pattern, global }) {
    findUnreported(call);
    const here = call.broker;
    const order = ({ peer, state }: Surveyed): string => `${LIVELIEST_FIRST.indexOf(state)}${peer.alias.toLowerCase()}`;
    return survey(call, "all")
      .filter(({ peer }) => global || peer.brokerId === here.id || peer.brokerKind === "sessions")
      .filter(({ peer }) => peer.sessionId === pattern || peer.alias.toLowerCase().includes(pattern.toLowerCase()))
      .sort((a, b) => Number(order(a) > order(b)) - Number(order(a) < order(b)))
      .map(({ peer, state }) => ({
        alias: peer.alias,
        session_id: peer.sessionId,
        alive: ALIVE[state],
        state,
        client_type: peer.client,
        broker: peer.brokerKind === "sessions"
          ? "sessions"
          : peer.brokerId === here.id
          ? "repo"
          : `repo:${fingerprintOf(brokerById(call.store, peer.brokerId))}`,
        broker_root: peer.brokerRoot,
        registered_at: peer.registeredAt,
        ...present({ pid: peer.pid }),
      }));
  },
});

/** Every registration of the broker. */
export const sessions = operation({
  name: "sessions",
  description: "This repository's sessions, with client, folder and liveness.",
  input: v.object({}),
  run(call) {
    findUnreported(call);
    return survey(call, "all", call.broker).map(({ peer, state }) => ({
      session_id: peer.sessionId,
      alias: peer.alias,
      client_type: peer.client,
      cwd: peer.cwd,
      alive: ALIVE[state],
      ...present({ role: peer.role }),
    }));
  },
});
