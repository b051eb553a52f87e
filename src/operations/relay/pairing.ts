import { endRoomsWith } from "../../coordination/room_endings.ts";
import { hostId } from "../../identity/host_id.ts";
import { Roots } from "../../identity/roots.ts";
import { findRelay, readRelayConfig } from "../../relay/config.ts";
import { ringConnector, startConnector, stopConnector } from "../../relay/connector/lock.ts";
import { createIdentity, readIdentity } from "../../relay/identity.ts";
import { openInvitation, saveInvitation } from "../../relay/invitations.ts";
import { claimKey, hasMoved, isDuplicate, ownerOf } from "../../relay/key_owner.ts";
import { keyFingerprint } from "../../relay/keys.ts";
import { type Card, PairingCode } from "../../relay/pairing_code.ts";
import {
  hasSessionFiles,
  noRelay,
  ownIdentityFile,
  RelaySession,
  saveSessionFiles,
  sessionFiles,
} from "../../relay/session.ts";
import { MACHINE_NAME, MAX_PAIRING_SECONDS, SEALED } from "../../relay/wire.ts";
import { PROTECTED_GRANTS, setGrant } from "../../store/grants.ts";
import { machineById, pairedMachines, pinMachine, requirePaired, updateMachine } from "../../store/machines.ts";
import { waitingFor } from "../../store/outbox.ts";
import { now } from "../../store/store.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { sleep, waitUntil } from "../../util/wait.ts";
import { count, optionalText, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { RELAY_FIELDS, type RelayInput, saveRelay } from "./access.ts";
import { type MachineRow, machineRow } from "./machines.ts";

const NAME = optionalText("What the other machine is to call this one");
const CONFIRMATION_SECONDS = 20;
const LOOK_MS = 50;
const SEARCH_MS = 15_000;

/** Makes a code for another machine to enter. */
export const invite = operation({
  name: "relay_invite",
  description: "Make a one-use code with which another machine pairs with this one.",
  input: v.object({ ...RELAY_FIELDS, name: NAME, expires_sec: count("For how long it is good", 600) }),
  async run(call, { name, expires_sec: seconds, ...relay }) {
    if (seconds < 1 || seconds > MAX_PAIRING_SECONDS) {
      throw new BadCombination(`A code lives for 1 to ${MAX_PAIRING_SECONDS} seconds: give --expires within that`);
    }
    const { relaySession, card } = await prepare(call, { name, ...relay });
    const code = await PairingCode.random(), expires_at = now() + seconds;
    await relaySession.client.request("POST /pairings", {
      body: { id: code.id, sealed: await code.seal("offer", card), seconds },
    });
    saveInvitation(call.store, code, expires_at);
    startConnector(call.store);
    const { url } = relaySession.client.address;
    return { ok: true, code: code.text, expires_at, url, name: card.name, fingerprint: keyFingerprint(card.key) };
  },
});

/** Waits for a code that this machine made to be entered. */
export const awaitAnswer = operation({
  name: "relay_await_answer",
  description: "Wait until another machine has entered a code, or it has expired.",
  input: v.object({ code: text("The code") }),
  async run({ store }, { code }): Promise<MachineRow> {
    const { id } = await PairingCode.parse(code), since = now();
    while (openInvitation(store, id)) await sleep(4 * LOOK_MS);
    const machine = pairedMachines(store).find(({ pairedAt }) => pairedAt >= since);
    if (machine) return machineRow(store, machine);
    throw new UserError("The code has expired unused: run `c2c relay pair` for a new one");
  },
});

/** Enters a code that another machine made. */
export const acceptInvitation = operation({
  name: "relay_pair",
  description: "Pair with the machine that made a code.",
  input: v.object({ ...RELAY_FIELDS, name: NAME, code: text("The code") }),
  async run(call, { code: typed, ...input }): Promise<MachineRow & { ok: true }> {
    const { store } = call;
    const code = await PairingCode.parse(typed), { id } = code;
    const { relaySession, card } = await prepare(call, input);
    const { sealed } = await relaySession.client.request("POST /pairings/claim", {
      body: { id },
      answer: v.object({ sealed: SEALED }),
    });
    const offer = await code.open("offer", sealed);
    if (!offer) {
      throw new UserError(
        "The relay gave keys that were not sealed with this code, so nothing is paired: check who runs it",
      );
    }
    if (offer.key === card.key) {
      throw new UserError("This machine's own key made that code: enter it on the other machine");
    }
    await relaySession.client.request("POST /pairings/answer", {
      body: { id, sealed: await code.seal("answer", card) },
    });
    const machine = pinMachine(store, { ...offer, ownKey: card.key });
    endRoomsWith(store, machine); // A new pairing starts with no grant.
    await relaySession.enrol();
    startConnector(store);
    for (const deadline = now() + CONFIRMATION_SECONDS; now() < deadline; await sleep(LOOK_MS)) {
      const current = machineById(store, machine.id);
      if (current.heardAt !== null && current.problem === null) return { ok: true, ...machineRow(store, current) };
    }
    throw new UserError(
      `${machine.name} has not confirmed. If it comes on the relay before the code expires, that completes the ` +
        "pairing, and `c2c relay machines` shows it; if not, pair again",
    );
  },
});

/** Revokes a machine. */
export const unpair = operation({
  name: "relay_unpair",
  description: "Take no more mail from a machine, and send it none.",
  input: v.object({ host: text("Its name or host id") }),
  async run(call, { host }) {
    const { store } = call;
    const machine = requirePaired(store, host);
    // The machine is revoked locally first, so that the revocation holds whatever the relay does.
    store.write(() => {
      updateMachine(store, machine.id, { revokedAt: now(), grants: "", roster: null });
      endRoomsWith(store, machine);
    });
    for (const grant of PROTECTED_GRANTS) setGrant(store, machine, { grant, isGranted: false });
    ringConnector(store);
    let relay_error: string | null = null;
    try {
      await (await RelaySession.open(call)).enrol();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      relay_error = error.message;
    }
    return { ok: true, name: machine.name, waiting: waitingFor(store, machine.id), relay_error };
  },
});

/** Saves what the connector will need, since hooks start it without this call's flags and variables. */
async function prepare(
  call: Call,
  { name, ...given }: RelayInput & { name?: string },
): Promise<{ relaySession: RelaySession; card: Card }> {
  const { store, env } = call;
  if (name !== undefined && !v.is(MACHINE_NAME, name)) {
    throw new BadCombination(
      `Cannot call a machine ${quoted(name)}: give 1 to 32 letters, digits or ._-, other than "unpaired"`,
    );
  }
  const files = sessionFiles(call);
  const address = findRelay(files.config, { env, given });
  if (!address) throw noRelay();
  const saved = readRelayConfig(files.config);
  if (saved.url && saved.url !== address.url && pairedMachines(store).length > 0) {
    throw new UserError(
      `This machine's pairings are on ${saved.url}: use that relay, or move with \`c2c relay setup --url\``,
    );
  }
  if (!readIdentity(files.identity)) {
    await createIdentity(files.identity);
    call.note(`Made this machine's key in ${files.identity}`);
  } else if (await isKeyTaken(call, files.identity)) {
    await stopConnector(store);
    await createIdentity(files.identity = ownIdentityFile(store));
    call.note(`Another store uses the key that this one had, so it now has its own, in ${files.identity}`);
  }
  claimKey(store, files.identity);
  const relaySession = await RelaySession.open(call, given);
  await relaySession.enrol();
  await relaySession.requireSocket();
  if (
    saved.url !== address.url || (saved.token ?? undefined) !== address.token ||
    (saved.ca_bundle ?? undefined) !== address.caBundle
  ) {
    saveRelay(call, files.config, address);
    call.note(`Saved the relay's settings in ${files.config}`);
    await stopConnector(store);
    if (pairedMachines(store).length > 0) startConnector(store);
  }
  saveSessionFiles(store, files);
  const hostname = Deno.hostname().split(".")[0]!.slice(0, 32), { host_id } = hostId(store);
  return {
    relaySession,
    card: {
      ...relaySession.sealer.own,
      hostId: host_id,
      name: name ?? (v.is(MACHINE_NAME, hostname) ? hostname : host_id),
    },
  };
}

/** Whether another store uses the key that this one would pair with. */
async function isKeyTaken(call: Call, identityFile: string): Promise<boolean> {
  const { store, env, cwd } = call, isPaired = pairedMachines(store).length > 0;
  if (!hasSessionFiles(store) && !isPaired) {
    // A key with no recorded owner may have been paired by an older c2c, most likely in the usual store.
    const usual = new Roots((name) => name === "HOME" ? env(name) : undefined, cwd).storeFolder;
    const { host_id } = hostId(store), owner = ownerOf(identityFile) ?? { host: host_id, folder: usual };
    return owner.host !== host_id || hasSessionFiles(owner);
  }
  if (!hasMoved(store)) return false;
  if (!isPaired) return true; // It may be a copy, and a new key costs it nothing.
  // The connector of a store that has moved begins by looking for the original.
  startConnector(store);
  await waitUntil(() => isDuplicate(store) || !hasMoved(store), { timeoutMs: SEARCH_MS, everyMs: 5 * LOOK_MS });
  return isDuplicate(store);
}
