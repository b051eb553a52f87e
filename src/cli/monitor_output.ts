import { isRemote, POINTER } from "../delivery/envelope.ts";
import type { BrokerEvent } from "../monitor/broker_events.ts";
import type { MonitoredMessage } from "../monitor/follower.ts";
import type { MonitorSink } from "../monitor/run.ts";
import type { Subject } from "../monitor/subject.ts";
import { messageRow } from "../operations/mail/message_row.ts";
import { isHanded } from "../store/inbox.ts";
import type { Peer } from "../store/peers.ts";
import { now } from "../store/store.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { clock } from "./render.ts";
import { note, print, printJson } from "./streams.ts";

const SNIPPET_CHARACTERS = 80;

/** Prints what `c2c monitor` sees, as upstream's lines or as its JSON events. */
export class MonitorOutput implements MonitorSink {
  constructor(
    readonly style: { json: boolean; snippet: boolean; pointer: boolean; drain: boolean },
    readonly relayWatch: string,
  ) {}

  ready(subject: Subject, peer: Peer | undefined): void {
    const alias = peer?.alias ?? subject.name ?? null;
    if (this.style.pointer) return; // Any line would start a turn.
    if (!this.style.json) return note(`Watching the mail of ${alias ?? "everyone"}`);
    this.#json("monitor.ready", {
      alias,
      session_id: peer?.sessionId ?? null,
      alias_source: subject.source,
      inbox_watch: peer !== undefined,
      relay_watch: this.relayWatch,
    });
  }

  renamed(subject: Subject, { from, to }: { from: string; to: string }): void {
    if (!this.style.json) return note(`${from} is now called ${to}`);
    const reason = "rename";
    this.#json("identity.changed", {
      old_alias: from,
      new_alias: to,
      reason,
      alias_source: subject.source,
      relay_watch: this.relayWatch,
    });
  }

  event({ type, ...fields }: BrokerEvent): void {
    if (this.style.json) this.#json(type, fields);
    else print(escapeUntrustedLine(`[${clock(now())}] ${type}  ${Object.values(fields).join("  ")}`));
  }

  messages(messages: readonly MonitoredMessage[], me: Peer | undefined): void {
    if (this.style.pointer) return print(POINTER);
    if (this.style.json) {
      for (const { copy, body, isPreview } of messages) {
        // A monitor that only looks cannot tell a repeat from the handing-over that is going on.
        const isRepeat = copy.attempts > 0 && (this.style.drain || (!isHanded(copy) && !copy.seenAt));
        const marks = { ...isRepeat && { repeat: true }, ...isPreview && { truncated: true } };
        this.#json("message", { ...messageRow(copy, body), ...marks });
      }
      return;
    }
    const route = ({ copy }: MonitoredMessage): string => {
      const isMine = copy.peerId === me?.id;
      return `${isRemote(copy) ? "🌐" : ""}${isMine ? "📬" : "💬"}  ${copy.fromAlias}→${
        copy.room ? `@${copy.room}` : isMine ? "you" : copy.toAlias
      }`;
    };
    // What is taken must be shown whole, or the rest of it would be settled unseen.
    const isBrief = this.style.snippet && !this.style.drain;
    const groups = isBrief ? [...Map.groupBy(messages, route).values()] : messages.map((message) => [message]);
    for (const group of groups) {
      const body = group[0]!.body.trim();
      const text = isBrief && body.length > SNIPPET_CHARACTERS
        ? `${body.slice(0, SNIPPET_CHARACTERS).toWellFormed()}…`
        : body;
      const count = group.length > 1 ? `(${group.length} msgs) ` : "";
      print(escapeUntrustedLine(`[${clock(now())}] ${route(group[0]!)}  ${count}"${text}"`));
    }
  }

  #json(type: string, fields: object): void {
    printJson({ event_type: type, monitor_ts: now().toFixed(3), ...fields });
  }
}
