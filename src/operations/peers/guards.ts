import { isDoNotDisturb } from "../../delivery/policy/due.ts";
import { requirePeerNamed } from "../../identity/addressing.ts";
import { callerKind, findCaller } from "../../identity/caller.ts";
import { brokerById, isMachinePaused, setPaused } from "../../store/brokers.ts";
import { ring } from "../../store/doorbell.ts";
import { unreadCount } from "../../store/inbox.ts";
import { humanPeer, listedPeers, type Peer, peerById, updatePeer } from "../../store/peers.ts";
import { type Settings, settingsFor, storeSetting } from "../../store/settings.ts";
import { now } from "../../store/store.ts";
import { UserError } from "../../util/errors.ts";
import { bareName, quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, optionalTime, present, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { requireAgent } from "./identity.ts";

interface SettingForm<Value> {
  wanted: string;
  parse: (text: string) => Value | undefined;
}

const SWITCH: SettingForm<boolean> = {
  wanted: "true or false",
  parse: (text) => ["true", "on"].includes(text) || (["false", "off"].includes(text) ? false : undefined),
};
const WHOLE_NUMBER: SettingForm<number> = {
  wanted: "a whole number, 0 or more",
  parse: (text) => /^\d{1,9}$/.test(text) ? Number(text) : undefined,
};
const SETTING_FORMS: { [Key in keyof Settings]: SettingForm<Settings[Key]> } = {
  autoWake: SWITCH,
  wakeOnDirect: SWITCH,
  wakeFrom: {
    wanted: "repo, host or paired",
    parse: (text) => (["repo", "host", "paired"] as const).find((reach) => reach === text),
  },
  maxHops: WHOLE_NUMBER,
  wakeBudget: WHOLE_NUMBER,
  paneNudge: SWITCH,
  captureTurns: SWITCH,
  desktopNotice: SWITCH,
  conflictNotices: SWITCH,
  tools: { wanted: "core or all", parse: (text) => (["core", "all"] as const).find((set) => set === text) },
};

/** Turns do-not-disturb on or off. */
export const setDnd = operation({
  name: "set_dnd",
  description: "Turn do-not-disturb on or off. Mail still arrives in your inbox, but only a poll shows it.",
  tool: "needsApproval",
  input: v.object({
    on: v.pipe(v.boolean(), v.description("Whether to hold mail back")),
    until_epoch: optionalTime("When it ends by itself, in seconds since the epoch"),
  }),
  run(call, { on, until_epoch }) {
    const { id } = requireOwner(call);
    updatePeer(call.store, id, { dndSince: on ? now() : null, dndUntil: on ? until_epoch ?? null : null });
    reconsider(call, [peerById(call.store, id)]);
    return { ok: true, ...dndOf(peerById(call.store, id)) };
  },
});

/** Whether do-not-disturb is on. */
export const dndStatus = operation({
  name: "dnd_status",
  description: "Whether your do-not-disturb is on.",
  tool: "preApproved",
  input: v.object({}),
  run: (call) => dndOf(requireOwner(call)),
});

/** Stops or resumes all waking, in the broker or on the machine. Neither switch changes the other. */
export const pause = operation({
  name: "pause",
  description: "Hold back, or let through again, the mail of everyone in this repository.",
  input: v.object({
    on: v.optional(v.pipe(v.boolean(), v.description("Left out, nothing changes"))),
    all: flag("In every repository of this machine, also those that are first used later"),
  }),
  run(call, { on, all }): { paused: boolean; repository: boolean; machine: boolean } {
    const { store, broker } = call;
    if (on !== undefined) {
      setPaused(store, all ? brokerById(store, humanPeer(store).brokerId) : broker, on);
      reconsider(call, listedPeers(store, "recent", all ? undefined : broker.id));
    }
    const repository = Boolean(brokerById(store, broker.id).paused), machine = isMachinePaused(store);
    return { paused: all ? machine : repository || machine, repository, machine };
  },
});

/** A call that acts on the agent with an alias, if one is given. Only the person or a script may name another. */
export function forAgent(call: Call, alias: string | undefined): Call {
  if (alias === undefined) return call;
  const peer = requirePeerNamed(call, bareName(alias), [call.broker.id]);
  if (callerKind(call) === "agent" && findCaller(call)?.id !== peer.id) {
    throw new UserError(`Only your user can do this for ${peer.alias}: leave out --agent to do it for yourself`);
  }
  if (peer.brokerKind === "person") throw new UserError("Nothing wakes the person: name an agent of `c2c list`");
  return call.fork({ peerId: peer.id });
}

function requireOwner(call: Call): Peer {
  if (callerKind(call) === "agent" || call.sessionId) return requireAgent(call);
  throw new UserError("This is for an agent's session: name one of `c2c list` with --agent ALIAS");
}

/** The settings in force. */
export const configGet = operation({
  name: "config_get",
  description: "The wake settings in force.",
  input: v.object({ key: optionalText("One setting"), global: flag("Those for all sessions, not this one's") }),
  run(call, { key, global }): Partial<Settings> {
    const settings = settingsFor(call.store, global ? undefined : findCaller(call)?.id);
    return key === undefined ? settings : { [key]: settings[parseKey(key)] };
  },
});

/** Changes a setting. */
export const configSet = operation({
  name: "config_set",
  description: "Change a wake setting.",
  input: v.object({ key: text("The setting"), value: text("Its value"), global: flag("For all sessions") }),
  run(call, { key, value: text, global: isForAll }) {
    const global = isForAll || key === "tools";
    const { parse, wanted } = SETTING_FORMS[parseKey(key)];
    const value = parse(text.toLowerCase());
    if (value === undefined) throw new UserError(`Cannot set ${key} to ${quoted(text)}: give ${wanted}`);
    const peer = global ? undefined : findCaller(call);
    if (!global && (!peer?.listed || peer.brokerKind === "person")) {
      throw new UserError(`There is no session here to set ${key} for: add --agent ALIAS for one, or --global for all`);
    }
    storeSetting(call.store, { peerId: peer?.id, key, value });
    reconsider(call, peer ? [peer] : listedPeers(call.store, "recent"));
    return { ok: true, key, value, scope: global ? "global" : "session" };
  },
});

function parseKey(key: string): keyof Settings {
  if (Object.hasOwn(SETTING_FORMS, key)) return key as keyof Settings;
  throw new UserError(`There is no setting ${quoted(key)}: choose one of ${Object.keys(SETTING_FORMS).join(", ")}`);
}

function dndOf(peer: Peer): { dnd: boolean; dnd_since?: number; dnd_until?: number } {
  if (!isDoNotDisturb(peer)) return { dnd: false };
  return { dnd: true, ...present({ dnd_since: peer.dndSince, dnd_until: peer.dndUntil }) };
}

/** Rings the peers that have unread mail, since mail that was held back may be due now. */
function reconsider({ store }: Call, peers: readonly Peer[]): void {
  for (const { id } of peers) if (unreadCount(store, id) > 0) ring(store, id);
}
