import { asksHeldBy, excerptOf } from "../../store/asks.ts";
import { endedJobs, runningJobs } from "../../store/jobs.ts";
import { HUMAN, listedPeers } from "../../store/peers.ts";
import { roomsIn } from "../../store/rooms.ts";
import { DEFAULT_SETTINGS } from "../../store/settings.ts";
import { Store } from "../../store/store.ts";
import { isFileNameSafe } from "../../util/names.ts";
import type { Call } from "../operation.ts";
import { inboxViewer } from "./statusline.ts";

interface Value {
  word: string;
  about?: string;
}

const TAKE_AN_ASK = ["ack", "decline", "delegate"];

/** The values that fit a placeholder of the help, such as `ALIAS`. None of them needs quoting in a shell. */
export function knownValues(call: Call, placeholder: string, command: string): Value[] {
  if (placeholder === "CLIENT") return call.clients.map(({ name, title }) => ({ word: name, about: title }));
  if (placeholder === "KEY" && command.startsWith("config")) {
    return Object.keys(DEFAULT_SETTINGS).map((word) => ({ word }));
  }
  if (!Store.existsIn(call.roots.storeFolder)) return [];
  return storedValues(call, placeholder, command).filter(({ word }) => isFileNameSafe(word));
}

function storedValues(call: Call, placeholder: string, command: string): Value[] {
  if (placeholder === "ALIAS" || placeholder === "TO") {
    const running = listedPeers(call.store, "unended");
    const abouts = new Map(running.map(({ alias, task, client }) => [alias, task ?? client ?? undefined]));
    return [...abouts.set(HUMAN, "the person")].map(([word, about]) => ({ word, about }));
  }
  if (placeholder === "ROOM") return roomsIn(call.store, call.broker.id).map(({ name }) => ({ word: name }));
  if (placeholder === "JOB") {
    const ended = command === "jobs cancel" ? [] : endedJobs(call.store, { limit: 20 });
    return [...runningJobs(call.store), ...ended]
      .map(({ id, summary }) => ({ word: id, about: summary }));
  }
  const holder = placeholder === "ID" && TAKE_AN_ASK.includes(command) ? inboxViewer(call) : undefined;
  return (holder ? asksHeldBy(call.store, holder.id) : [])
    .map((ask) => ({ word: ask.messageId, about: excerptOf(call.store, ask) }));
}
