import { fireDue } from "../../src/coordination/firing.ts";
import { tidyUp } from "../../src/coordination/housekeeping.ts";
import { GRACE_SECONDS } from "../../src/identity/liveness.ts";
import { insertAsk } from "../../src/store/asks.ts";
import { earliestUntidiedEnd } from "../../src/store/dormancy.ts";
import { insertJob } from "../../src/store/jobs.ts";
import { insertMessage } from "../../src/store/messages.ts";
import { claimAlias } from "../../src/store/names.ts";
import { addressedTo } from "../../src/store/notices.ts";
import { ensureInbox, type Peer, peerById, peerBySession, updatePeer } from "../../src/store/peers.ts";
import { addStanding, appendPost, roomNamed } from "../../src/store/rooms.ts";
import { saveSchedule } from "../../src/store/schedules.ts";
import { now, type Store } from "../../src/store/store.ts";
import { saveTurn } from "../../src/store/turn_states.ts";

const AGENTS = 10_000;
const MESSAGES = 100_000;
const YEAR_SECONDS = 365 * 24 * 3600;
const TEXT = "The quick brown fox jumps over the lazy dog. ".repeat(4);

/**
 * Adds a year of use, and lets housekeeping catch up with it. Agents have ended at an even pace until now. All were in
 * the room, half were jobs of `ann`, and a tenth left a repeating schedule. A tenth of the messages were asks.
 */
export function addAYear(store: Store, roomName: string): void {
  store.write(() => {
    const ann = peerBySession(store, "ann")!, room = roomNamed(store, ann.brokerId, roomName)!;
    const agents = Array.from({ length: AGENTS }, (_, index) => addEndedAgent(store, ann, index));
    for (const { alias } of agents) addStanding(store, room, { standing: "member", alias });
    const everyone = [ann, peerBySession(store, "bob")!, ...agents];
    for (let index = 0; index < MESSAGES; index++) {
      const [from, to] = [everyone[index % everyone.length]!, everyone[(index + 1) % everyone.length]!];
      const intent = index % 10 === 0 ? "ask" : undefined;
      const draft = { senderId: from.id, fromAlias: from.alias, kind: "direct", body: TEXT, intent } as const;
      const message = insertMessage(store, draft, [{ ...addressedTo(to), seenAt: now() }]);
      if (intent) insertAsk(store, message, { askerId: from.id, assigneeId: to.id, expiresAt: now() });
      if (index % 25 === 0) appendPost(store, room, { ts: message.ts, fromAlias: from.alias, body: TEXT });
    }
    store.run("UPDATE asks SET outcome = 'acked'");
    store.run("UPDATE jobs SET state = 'done', endedAt = startedAt");
  });
  fireDue(store);
  while (earliestUntidiedEnd(store) + GRACE_SECONDS <= now()) tidyUp(store);
}

function addEndedAgent(store: Store, { id: parentId, brokerId }: Peer, index: number): Peer {
  const alias = `peer-${index}`, { id } = ensureInbox(store, alias, brokerId);
  const since = now() - YEAR_SECONDS * (1 - index / AGENTS);
  claimAlias(store, { peerId: id, brokerId, alias, registeredAt: since });
  updatePeer(store, id, { client: "claude", pid: 5_000_000 + index, lastActiveAt: since });
  saveTurn(store, id, { state: "ended", since, extensions: 0, retries: 0 });
  if (index % 2 === 0) {
    insertJob(store, { peerId: id, id: alias, parentId, depth: 1, client: "claude", summary: TEXT, deadline: since });
  }
  if (index % 10 === 1) {
    saveSchedule(store, {
      ...{ id: alias, name: "beat", ownerId: id, targetId: id, kind: "notify", text: TEXT, enabled: 1, isSuspended: 0 },
      ...{ dueAt: since, cron: null, timeZone: null, everySeconds: 3600, onlyWhenIdle: 1, lastMessageId: null },
    });
  }
  return peerById(store, id);
}
