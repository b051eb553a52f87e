import { watchInbox } from "../delivery/receiver/inbox_watch.ts";
import { keepPhone, phoneLockFile } from "../delivery/status/services.ts";
import type { Call } from "../operations/operation.ts";
import { openPrivate } from "../platform/files.ts";
import { ServiceLock } from "../platform/service_lock.ts";
import { watchForRemoval, watchForUpgrade } from "../platform/upgrade.ts";
import { humanPeer } from "../store/peers.ts";
import {
  type Direction,
  forgetOldForwardings,
  type Pairing,
  pairingOf,
  phoneFolder,
  problemOf,
  saveProblem,
} from "../store/phone.ts";
import { now, Store } from "../store/store.ts";
import { StoreError, unlessOutage } from "../store/store_errors.ts";
import { Backoff } from "../util/backoff.ts";
import { unlessMissing } from "../util/errors.ts";
import { sleep } from "../util/wait.ts";
import { carryOut } from "./_inbound.ts";
import { Outbound } from "./_outbound.ts";
import { piecesOf } from "./_parts.ts";
import { Bot, replyingTo, TelegramError, unlessRefusal, type Update } from "./_telegram.ts";

/** What the two directions share. */
interface Line {
  store: Store;
  bot: Bot;
  pairing: Pairing;
  signal: AbortSignal;
  /** Whether the process must end. */
  isOver(): boolean;
}

const RETRIES = { firstMs: 1000, longestMs: 60_000 };
const LOOK_MS = 1000;
const TIDY_MS = 3_600_000;
// Two pollers take turns, so one good poll does not show that the other has gone.
const RIVAL_MEMORY_SECONDS = 180;

/** Carries mail between the store and the phone, until the pairing ends. A second process leaves at once. */
export async function servePhone(call: Call): Promise<void> {
  const { store } = call, isUpgraded = watchForUpgrade(), isRemoved = watchForRemoval();
  const isStoreReplaced = watchStoreFile(store), isOutdated = (): boolean => isUpgraded() || isStoreReplaced();
  const pairing = pairingOf(store);
  if (!pairing) return;
  // This fails in a sandbox, where the process would hold the lock and be of no use.
  openPrivate(`${phoneFolder(store)}/pairing.json`).close();
  {
    using lock = await ServiceLock.take(phoneLockFile(store));
    if (!lock) return;
    const stop = new AbortController(), { signal } = stop;
    const isOver = (): boolean =>
      lock.isWithdrawn() || isOutdated() || isRemoved() || pairingOf(store)?.pairedAt !== pairing.pairedAt;
    const line = { store, bot: new Bot(pairing, signal), pairing, signal, isOver };
    const awaitEnd = async (): Promise<void> => {
      while (!signal.aborted && !isOver()) await sleep(LOOK_MS, signal);
    };
    const tasks = [receive(call, line), send(line), tidy(line), awaitEnd()];
    await Promise.all(tasks.map((task) => task.finally(() => stop.abort())));
  }
  if (isOutdated() && Store.existsIn(store.folder)) keepPhone(store);
}

/** Gives a check of whether the store's file has been deleted or replaced. What went into the old one would be lost. */
function watchStoreFile({ path }: Store): () => boolean {
  const { ino } = Deno.statSync(path);
  return () => {
    const file = unlessMissing(() => Deno.statSync(path));
    return file?.ino !== ino && file?.size !== 0; // It is empty in the middle of a restore.
  };
}

async function receive(call: Call, line: Line): Promise<void> {
  const { store, bot, pairing, signal, isOver } = line;
  while (!signal.aborted && !isOver()) {
    await persist(line, "receiving", async () => {
      for (const update of await bot.poll()) {
        if (isOver()) return; // Telegram gives it to the next process.
        const asPerson = call.fork({ peerId: humanPeer(store).id, speaksForUser: true });
        const answer = await carryOut(asPerson, update, pairing);
        bot.confirm(update);
        if (answer) await answerInChat(line, update, answer);
      }
    });
  }
}

async function answerInChat(line: Line, { message, edited_message }: Update, answer: string): Promise<void> {
  const { bot, pairing } = line;
  const thread = replyingTo((message ?? edited_message)!.message_id);
  for (const text of piecesOf(answer.toWellFormed())) {
    await persist(line, "sending", () => bot.send(pairing.userId, { text, ...thread }).catch(unlessRefusal));
  }
}

async function send(line: Line): Promise<void> {
  const { store, signal } = line, outbound = new Outbound(store, line);
  while (!signal.aborted) {
    await persist(line, "sending", async () => {
      for await (const { trigger } of watchInbox(store, humanPeer(store), { signal })) {
        if (trigger !== "tick") await persist(line, "sending", () => outbound.catchUp());
      }
    });
  }
}

async function tidy({ store, signal }: Line): Promise<void> {
  for (; !signal.aborted; await sleep(TIDY_MS, signal)) forgetOldForwardings(store);
}

/** Repeats `work` until it succeeds or the process stops, and records for `doctor` what is in its way. */
async function persist({ store, signal }: Line, direction: Direction, work: () => Promise<unknown>): Promise<void> {
  const backoff = new Backoff(RETRIES);
  while (!signal.aborted) {
    try {
      await work();
      const last = problemOf(store, direction);
      const hasPassed = last && (last.code !== "RIVAL" || now() - last.at > RIVAL_MEMORY_SECONDS);
      return hasPassed && !signal.aborted ? saveProblem(store, direction, undefined) : undefined;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof TelegramError) {
        const { code = "OFFLINE", message } = error;
        unlessOutage(() => saveProblem(store, direction, { code, message, at: now() }));
      } else if (!(error instanceof StoreError)) throw error;
      await sleep(backoff.next(), signal);
    }
  }
}
