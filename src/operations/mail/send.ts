import { mayWrite } from "../../coordination/jobs.ts";
import { byRoomInInbox, dispatch, type Sent } from "../../delivery/dispatch.ts";
import { requireSender } from "../../delivery/registration.ts";
import { keepConnected } from "../../delivery/status/connector_status.ts";
import { type Forecast, noWake } from "../../delivery/status/forecast.ts";
import { agentStatus } from "../../delivery/status/status.ts";
import { reapIfDead } from "../../delivery/turn/reaper.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { isHostedOrigin } from "../../identity/repository.ts";
import { findUnreported } from "../../identity/unreported.ts";
import { type Broker, fingerprintOf } from "../../store/brokers.ts";
import { pairedMachines, remotePeer, rosterOf } from "../../store/machines.ts";
import { isStatusChatter } from "../../store/messages.ts";
import { UNROUTED_SESSION_ID } from "../../store/outbox.ts";
import { listedPeers, type Peer, updatePeer } from "../../store/peers.ts";
import type { Store } from "../../store/store.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, present } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { MESSAGE_FIELDS } from "./message_fields.ts";
import { type MessageRow, messageRow } from "./message_row.ts";
import { lookUp, lookUpSession } from "./recipient.ts";

/** What `send` says once a message is on the disk. */
export interface Receipt extends Omit<MessageRow, "to_alias"> {
  queued: true;
  to_alias?: string;
  target_session_id?: string;
  queued_offline?: true;
  duplicate?: true;
  delivery: { state: "delivered" | "queued_offline" | "queued"; warning?: string };
  wake: Forecast;
}

const UNROUTED = "no machine with that host id is paired, so it waits in the outbox until `c2c relay pair` adds one";

/** Writes to one peer. */
export const send = operation({
  name: "send",
  description: "Send a message to another agent. It wakes the recipient if that is idle, and waits if it is offline.",
  tool: "preApproved",
  input: v.object({
    to_alias: optionalText("The recipient's alias, or a kind of agent if only one of that kind is running"),
    to_session_id: optionalText("The recipient's session id, in place of its alias"),
    ephemeral: flag("Keep no trace of the body once it has been read"),
    ...MESSAGE_FIELDS,
  }),
  run(call, input): Receipt {
    const { store } = call;
    if ((input.to_alias === undefined) === (input.to_session_id === undefined)) {
      throw new BadCombination("Name the recipient by its alias or by its session id, and not by both");
    }
    const sender = requireSender(call, input.from_alias);
    const findRecipient = input.to_alias === undefined
      ? lookUpSession(call, input.to_session_id!)
      : lookUp(call, sender, input.to_alias);
    const { recipient, sent } = store.write(() => {
      const { peer: recipient, isByName } = findRecipient();
      if (recipient.id === sender.id && recipient.alias === sender.alias) {
        throw new UserError(`Cannot send to yourself (${sender.alias}): \`c2c list\` shows the other agents`);
      }
      return {
        recipient,
        sent: dispatch(store, { sender, input, kind: "direct", recipients: [recipient], isAddressed: () => isByName }),
      };
    });
    const { to_alias, ...receipt } = receiptOf(call, recipient, sent);
    return input.to_session_id ? { ...receipt, target_session_id: input.to_session_id } : { ...receipt, to_alias };
  },
});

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
    const sender = requireSender(call, input.from_alias);
    const { broker } = call;
    findUnreported(call);
    const reachesRemote = !input.local && !isStatusChatter(input.content) &&
      isSharedRemotely(store, { broker, sender });
    return store.write(() => {
      const remote = reachesRemote ? remotePeers(store, broker) : [];
      if (remote.length > 0) store.afterCommit(() => keepConnected(store));
      const others = [...listedPeers(store, broker.id), ...remote].filter(({ id, alias }) =>
        id !== sender.id && mayWrite(store, { senderId: sender.id, peerId: id }) &&
        !input.exclude_aliases.some((excluded) => sameAlias(excluded, alias))
      );
      const dead = others.filter((peer) => livenessOf(call, peer, { quick: true }) === "dead");
      const { open, full } = byRoomInInbox(store, others.filter((peer) => !dead.includes(peer)));
      const { message, decisions, isDuplicate } = dispatch(store, {
        sender,
        input,
        kind: "broadcast",
        recipients: open,
      });
      return {
        sent_to: open.filter(({ id }) => decisions.has(id)).map(({ alias }) => alias),
        skipped: [
          ...dead.map(({ alias }) => ({ alias, reason: "not_alive" })),
          ...full.map(({ alias }) => ({ alias, reason: "inbox_full" })),
        ],
        message_id: message.messageId,
        ...isDuplicate && { duplicate: true },
      };
    });
  },
});

/** Whether a broker stands for one project on all machines. Equal paths, or both being outside git, prove nothing. */
function isSharedRemotely(store: Store, { broker, sender }: { broker: Broker; sender: Peer }): boolean {
  const fingerprint = fingerprintOf(broker);
  if (!fingerprint || pairedMachines(store).length === 0) return false;
  return [sender.worktree, broker.repoPath].some((folder) => folder && isHostedOrigin(fingerprint, folder));
}

/** The agents that paired machines last said were running in their clones of a repository. */
function remotePeers(store: Store, broker: Broker): Peer[] {
  return pairedMachines(store).flatMap((machine) =>
    rosterOf(machine).filter(({ repo_fp }) => repo_fp === fingerprintOf(broker)).map(({ alias, session_id }) => {
      const peer = remotePeer(store, machine, alias);
      updatePeer(store, peer.id, { remoteSessionId: session_id });
      return peer;
    })
  );
}

/** What a sender is told of a message that is on the disk. */
export function receiptOf(call: Call, recipient: Peer, { message, body, isDuplicate, decisions }: Sent): Receipt {
  const row = {
    ...messageRow({ ...message, toAlias: recipient.alias }, body),
    queued: true as const,
    ...present({ duplicate: isDuplicate || null } as { duplicate: true | null }),
  };
  if (recipient.sessionId === UNROUTED_SESSION_ID) {
    return { ...row, delivery: { state: "queued", warning: UNROUTED }, wake: noWake("unreachable", UNROUTED) };
  }
  const decision = decisions.get(recipient.id), mail = decision && { decision, hop: message.hop };
  if (recipient.machineId !== null) {
    keepConnected(call.store);
    const wake = message.deferred
      ? noWake(decision!.code, decision!.reason)
      : agentStatus(call, recipient, { mail }).wake;
    return { ...row, source: "relay", delivery: { state: "queued" }, wake };
  }
  const liveness = reapIfDead(call, recipient, { quick: true });
  const { wake } = agentStatus(call, recipient, { liveness, mail });
  if (liveness !== "dead") return { ...row, delivery: { state: "delivered" }, wake };
  const warning = `${recipient.alias} is offline; the message is kept for it`;
  return { ...row, queued_offline: true, delivery: { state: "queued_offline", warning }, wake };
}
