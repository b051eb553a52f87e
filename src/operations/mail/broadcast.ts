import { mayWrite } from "../../coordination/jobs.ts";
import { byRoomInInbox, dispatch, signatureOf } from "../../delivery/dispatch.ts";
import { requireSenderOrScript } from "../../delivery/registration.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import type { Sender } from "../../identity/caller.ts";
import { isLongGone, livenessOf } from "../../identity/liveness.ts";
import { isHosted } from "../../identity/project.ts";
import { fingerprintFor, projectAt, repositoryAt } from "../../identity/repository.ts";
import { findUnreported } from "../../identity/unreported.ts";
import { type Broker, fingerprintOf } from "../../store/brokers.ts";
import { clonesIn, clonesOf } from "../../store/clones.ts";
import { pairedMachines, remotePeer, rosterOf } from "../../store/machines.ts";
import { isStatusChatter } from "../../store/messages.ts";
import { listedPeers, type Peer, updatePeer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { flag } from "../fields.ts";
import { operation } from "../operation.ts";
import { MESSAGE_FIELDS } from "./message_fields.ts";

/** Writes to everyone in the broker who is running. */
export const sendAll = operation({
  name: "send_all",
  description: "Send one message to every running agent in this repository, on paired machines too.",
  tool: "preApproved",
  input: v.object({
    exclude_aliases: v.optional(v.pipe(v.array(v.string()), v.description("Aliases to leave out")), []),
    local: flag("Only to agents on this machine"),
    ...MESSAGE_FIELDS,
  }),
  run(call, input) {
    const { store } = call;
    const sender = requireSenderOrScript(call, input.from_alias), signature = signatureOf(call, sender);
    const { broker } = call;
    findUnreported(call);
    const project = input.local || isStatusChatter(input.content)
      ? undefined
      : hostedProject(store, { broker, sender });
    return store.write(() => {
      const remote = project ? remotePeers(store, project) : [];
      if (remote.length > 0) store.afterCommit(() => keepConnected(store));
      const others = [...listedPeers(store, "recent", broker.id).filter((peer) => !isLongGone(peer)), ...remote].filter(
        ({ id, alias }) =>
          id !== sender.id && (sender.id === null || mayWrite(store, { senderId: sender.id, peerId: id })) &&
          !input.exclude_aliases.some((excluded) => sameAlias(excluded, alias)),
      );
      const dead = others.filter((peer) => livenessOf(call, peer, { quick: true }) === "dead");
      const { open, full } = byRoomInInbox(store, others.filter((peer) => !dead.includes(peer)));
      const { message, decisions, isDuplicate } = dispatch(store, {
        ...signature,
        input,
        kind: "broadcast",
        recipients: open,
      });
      return {
        sent_to: open.filter(({ id }) => decisions.has(id)).map(({ alias }) => alias),
        skipped: [
          ...full.map(({ alias }) => ({ alias, reason: "inbox_full" })),
          ...dead.map(({ alias }) => ({ alias, reason: "not_alive" })),
        ],
        message_id: message.messageId,
        ...isDuplicate && { duplicate: true },
      };
    });
  },
});

/** What another machine's clones of a project are known by. */
interface HostedProject {
  id: string;
  /** For a machine that reports no project, the fingerprints of the spellings of its URL that are used here. */
  fingerprints: string[];
}

/** The project that a broker stands for on all machines. Equal paths, or both being outside git, prove nothing. */
function hostedProject(
  store: Store,
  { broker, sender }: { broker: Broker; sender: Sender },
): HostedProject | undefined {
  if (broker.kind !== "repo" || pairedMachines(store).length === 0) return undefined;
  const folder = sender.id !== null && sender.brokerId === broker.id && sender.worktree
    ? sender.worktree
    : broker.repoPath;
  const project = folder && projectAt(folder);
  if (!isHosted(project)) return undefined;
  const fingerprints = [repositoryAt(folder!), ...clonesOf(store, project)].map(({ fingerprint }) => fingerprint);
  const isOfBroker = clonesIn(store, broker.id).some((clone) => fingerprints.includes(clone.fingerprint)) ||
    fingerprints.includes(fingerprintOf(broker)!);
  return isOfBroker ? { id: fingerprintFor(project), fingerprints } : undefined;
}

/** The agents that paired machines last said were running in their clones of a project. */
function remotePeers(store: Store, { id, fingerprints }: HostedProject): Peer[] {
  return pairedMachines(store).flatMap((machine) =>
    rosterOf(machine).filter(({ projects, repo_fp }) => projects?.includes(id) || fingerprints.includes(repo_fp))
      .map(({ alias, agent_id, session_id }) => {
        const peer = remotePeer(store, machine, { alias, agentId: agent_id });
        updatePeer(store, peer.id, { remoteSessionId: session_id });
        return peer;
      })
  );
}
