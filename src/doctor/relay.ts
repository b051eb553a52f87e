import { connectorState, obstacleTo } from "../delivery/status/connector_status.ts";
import { RelayClient, RelayError } from "../relay/client.ts";
import { findRelay } from "../relay/config.ts";
import { startConnector } from "../relay/connector/lock.ts";
import { heldMail } from "../relay/held_mail.ts";
import { readIdentity } from "../relay/identity.ts";
import { DUPLICATE_CAUSE, DUPLICATE_REMEDY, isDuplicate } from "../relay/key_owner.ts";
import { keyFingerprint } from "../relay/keys.ts";
import { type RelayContext, RelaySession, sessionFiles } from "../relay/session.ts";
import { WINDOW_SECONDS } from "../relay/signing.ts";
import { KEY } from "../relay/wire.ts";
import { allMachines, type Machine, machineById, pairedMachines } from "../store/machines.ts";
import { waitingFor } from "../store/outbox.ts";
import { firstSeq } from "../store/outbox_repair.ts";
import { now, type Store } from "../store/store.ts";
import { UserError } from "../util/errors.ts";
import * as v from "../util/schema.ts";
import { waitUntil } from "../util/wait.ts";
import type { Finding } from "./check.ts";

const ENROLMENTS = v.object({
  machines: v.array(v.object({ key: KEY, host_id: v.string(), enrolled_at: v.number() })),
  /** The keys that have unpaired the caller. An older relay does not say. */
  revoked_by: v.optional(v.array(KEY)),
});
const TIMEOUT_MS = 5000;

type Enrolments = v.InferOutput<typeof ENROLMENTS>;

/**
 * Checks each step of the route to every paired machine, stopping at the first fault. It shows no token or private key.
 */
export async function judgeRelay(setting: RelayContext): Promise<Finding[]> {
  const files = sessionFiles(setting);
  const address = findRelay(files.config, setting);
  if (!address) return [failure("NO_RELAY", "No relay is configured", "Run `c2c relay setup --url URL`")];
  const findings: Finding[] = [];
  try {
    const answer = v.object({ time: v.number() });
    const { time } = await new RelayClient({ ...address, token: undefined }).request("GET /health", {
      answer,
      timeoutMs: TIMEOUT_MS,
    });
    findings.push({ status: "ok", message: `The relay at ${address.url} answers` });
    const skew = Math.round(now() - time);
    if (Math.abs(skew) > WINDOW_SECONDS) {
      const message = `This machine's clock is ${Math.abs(skew)} s ${skew > 0 ? "ahead of" : "behind"} the relay's, ` +
        `and ${WINDOW_SECONDS} s is the limit`;
      return [...findings, failure("CLOCK", message, "Set the clock of whichever is wrong")];
    }
    if (!readIdentity(files.identity)) {
      // Without a key, the relay still says first whether the token is right.
      await new RelayClient(address).request("GET /list").catch((error) => {
        if (error.failure?.code !== "signature_required") throw error;
      });
      const status = pairedMachines(setting.store).length > 0 ? "failure" : "warning";
      return [...findings, {
        status,
        code: "KEY",
        message: `There is no key in ${files.identity}`,
        remedy: "Run `c2c relay pair`",
      }];
    }
    const relaySession = await RelaySession.open(setting);
    const enrolments = await relaySession.client.request("GET /machines", { answer: ENROLMENTS });
    findings.push({
      status: "ok",
      message: `It takes this machine's key, ${keyFingerprint(relaySession.sealer.own.key)}`,
    });
    if (isDuplicate(setting.store)) return [...findings, failure("COPIED", DUPLICATE_CAUSE, DUPLICATE_REMEDY)];
    await relaySession.requireSocket();
    const paired = pairedMachines(setting.store);
    if (paired.length > 0) findings.push(judgeConnector(setting));
    return [
      ...findings,
      ...judgeHeld(setting.store),
      ...await Promise.all(paired.map((machine) => judgeMachine(relaySession, { machine, ...enrolments }))),
    ];
  } catch (error) {
    if (!(error instanceof RelayError)) throw error;
    return [...findings, judgeRefusal(error)];
  }
}

function judgeRefusal({ failure: { code }, message }: RelayError): Finding {
  if (code === "bad_token") {
    return failure("TOKEN", "The relay's token is missing or wrong", "Run `c2c relay setup --token-file FILE`");
  }
  if (code === "storage_full") {
    const remedy = "Switch on the machines that have mail waiting there, or give the relay's storage more room";
    return failure("FULL", "The relay's storage is full, so mail waits here", remedy);
  }
  if (["unreachable", "not_a_relay", "not_found"].includes(code)) {
    return failure(
      "URL",
      message,
      "Correct it with `c2c relay setup --url URL`, or --ca-bundle for a private certificate",
    );
  }
  return failure("RELAY", message, "Fix that, then run `c2c doctor --relay` again");
}

function judgeConnector({ store }: RelayContext): Finding {
  const state = connectorState(store);
  if (state === "running") return { status: "ok", message: "The connector runs" };
  const message = state === "off" ? "The connector is switched off" : "The connector is not running";
  return { ...failure("STOPPED", message, "Run `c2c relay connect`"), fix: () => startConnector(store) };
}

function judgeHeld(store: Store): Finding[] {
  const held = heldMail(store);
  if (held.length === 0) return [];
  const aliases = [...new Set(held.map(({ alias }) => alias))].join(", ");
  const message = `${held.length} message(s) from unpaired senders wait for room in the inbox of ${aliases}`;
  return [{ status: "warning", code: "HELD", message, remedy: "Have that inbox read, and they follow" }];
}

/** For a machine that answers: its oldest item must leave the outbox while this watches. */
async function judgeOutbox(store: Store, { id, name }: Machine): Promise<Finding> {
  const oldest = firstSeq(store, id);
  const isMoving = await waitUntil(() => waitingFor(store, id) === 0 || firstSeq(store, id) !== oldest, {
    timeoutMs: connectorState(store) === "off" ? 0 : TIMEOUT_MS,
    everyMs: 100,
  });
  const waiting = waitingFor(store, id);
  if (isMoving) {
    return {
      status: "ok",
      message: `${name} answers, with the key it paired with; ${waiting} message(s) are on their way`,
    };
  }
  const remedy = obstacleTo(store, machineById(store, id)) ??
    "Run `c2c doctor --relay` there, and `c2c relay connect --foreground` here to see the connector's log";
  return failure("STUCK", `${name} answers, but ${waiting} message(s) for it are not moving`, remedy);
}

async function judgeMachine(
  relaySession: RelaySession,
  { machine, machines, revoked_by }: Enrolments & { machine: Machine },
): Promise<Finding> {
  const { name } = machine, { store } = relaySession;
  const again =
    `Run \`c2c relay unpair ${name}\` here and the like there, then \`c2c relay pair\`; waiting mail is kept`;
  if (machine.ownKey !== relaySession.sealer.own.key) {
    return failure("KEY", `This machine's key has changed since it paired with ${name}`, again);
  }
  const pinned = machines.find(({ key }) => key === machine.key);
  const waiting = waitingFor(store, machine.id);
  try {
    await relaySession.ask(machine, { topic: "roster" });
    return await judgeOutbox(store, machine);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const known = [relaySession.sealer.own.key, ...allMachines(store).map(({ key }) => key)];
    const newer = machines.find(({ key, host_id, enrolled_at }) =>
      host_id === machine.hostId && !known.includes(key) && enrolled_at > (pinned?.enrolled_at ?? 0)
    );
    if (newer) {
      const message = `The key of ${name} has changed from ${keyFingerprint(machine.key)} to ${
        keyFingerprint(newer.key)
      }`;
      return failure("KEY", message, `If you did not change it, someone may be posing as ${name}. Otherwise: ${again}`);
    }
    if (revoked_by?.includes(machine.key)) {
      return failure("REVOKED", `${name} does not take mail from this machine`, again);
    }
    const unknown = `. The relay has no record of their pairing: it has lost its data since ${name} last connected` +
      (revoked_by ? "" : `, or ${name} has unpaired this machine`);
    const message = `${name} does not answer, and ${waiting} message(s) wait for it${pinned ? "" : unknown}`;
    return { status: "warning", code: "OFFLINE", message, remedy: "Switch it on, and run `c2c doctor --relay` there" };
  }
}

function failure(code: string, message: string, remedy: string): Finding & { status: "failure" } {
  return { status: "failure", code, message, remedy };
}
