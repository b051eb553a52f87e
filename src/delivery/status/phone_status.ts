import { openPrivate } from "../../platform/files.ts";
import { serviceState } from "../../platform/service.ts";
import type { Copy } from "../../store/messages.ts";
import { HUMAN, peerById } from "../../store/peers.ts";
import {
  forwardingOf,
  type Pairing,
  pairingOf,
  PHONE_MEMORY_SECONDS,
  type PhoneProblem,
  problemOf,
} from "../../store/phone.ts";
import { now, type Store } from "../../store/store.ts";
import { keepPhone, phoneLockFile } from "./services.ts";

/** How far some of the person's mail has come towards their phone. */
export interface PhoneStep {
  state: "waiting" | "sent" | "kept" | "refused";
  sent_at?: number;
  reason: string;
}

/** Something that keeps the phone from working. */
export interface PhoneObstacle {
  code: PhoneProblem["code"] | "STOPPED";
  message: string;
  remedy: string;
}

const REMEDIES: Record<PhoneObstacle["code"], string> = {
  STOPPED: "Run `c2c doctor --fix`",
  TOKEN: "Get the bot's token from @BotFather, and run `c2c phone off` and `c2c phone setup telegram`",
  RIVAL: "Stop that program, or give each machine a bot of its own",
  WEBHOOK: "Delete that webhook, or give c2c a bot of its own",
  BLOCKED: "Open the chat with the bot on the phone, and unblock it",
  OFFLINE: "Check the network and HTTPS_PROXY. c2c keeps trying, and the mail waits",
};

/** From now on, whatever uses the store starts the phone's process if there is none. */
export function startPhone(store: Store): void {
  openPrivate(phoneLockFile(store)).close();
  keepPhone(store);
}

/** Whether some of the person's mail is of the time and the kind that their phone is told of, unless it is ephemeral. */
export function concernsPhone({ addedAt, topic }: Copy, { pairedAt }: Pairing): boolean {
  return topic === null && addedAt >= Math.max(pairedAt, now() - PHONE_MEMORY_SECONDS);
}

/** What to do about a problem. */
export function withRemedy({ code, message }: Omit<PhoneObstacle, "remedy">): PhoneObstacle {
  return { code, message, remedy: REMEDIES[code] };
}

/** All that is known to be in a paired phone's way. */
export function phoneObstacles(store: Store): PhoneObstacle[] {
  const isRunning = serviceState(phoneLockFile(store)) === "running";
  const problems = [problemOf(store, "receiving"), problemOf(store, "sending")].flatMap((problem) => problem ?? []);
  return [
    ...isRunning ? [] : [{ code: "STOPPED", message: "The phone's process is not running" } as const],
    ...problems.filter(({ code }, at) => problems.findIndex((other) => other.code === code) === at),
  ].map(withRemedy);
}

/** A copy's step towards the phone; `undefined` if it has none. */
export function phoneStepOf(store: Store, copy: Copy): PhoneStep | undefined {
  const pairing = peerById(store, copy.peerId).sessionId === HUMAN ? pairingOf(store) : undefined;
  if (!pairing || !concernsPhone(copy, pairing)) return undefined;
  const inInbox = "the person can read it with `c2c poll-inbox`";
  if (copy.ephemeral) return { state: "kept", reason: `ephemeral mail does not go to the phone; ${inInbox}` };
  const { sentAt, refusal } = forwardingOf(store, copy) ?? {};
  if (refusal) return { state: "refused", reason: `${refusal}; ${inInbox}` };
  if (sentAt) return { state: "sent", sent_at: sentAt, reason: "it has gone to the person's phone" };
  if (copy.ending) return undefined;
  const obstacle = phoneObstacles(store).find(({ code }) => code !== "RIVAL" && code !== "WEBHOOK");
  const reason = obstacle ? `it waits for the phone. ${obstacle.message}` : "it is on its way to the person's phone";
  return { state: "waiting", reason };
}
