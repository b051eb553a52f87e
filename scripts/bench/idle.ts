import { settle, unread } from "../../src/store/inbox.ts";
import { peerBySession } from "../../src/store/peers.ts";
import { sleep } from "../../src/util/wait.ts";
import { Bus, postTo } from "./bus.ts";
import { Conversation } from "./conversation.ts";
import type { Row } from "./report.ts";
import { cpuSeconds, megabytes } from "./usage.ts";

// V8 collects garbage a few times in the first minute, and then no more.
const SETTLING_SECONDS = 60;
const IDLE_SECONDS = 30;
const MESSAGES = 10_000;
const LIMIT_MB = 45;

/** A hook's receiver and an `attach`, first left alone and then rung for mail that wakes nobody. It needs Linux. */
export async function idle(c2c: string): Promise<Row[]> {
  if (Deno.build.os !== "linux") return [{ what: "an idle receiver", measured: "only on Linux" }];
  await using bus = await Bus.open(c2c);
  await bus.time(bus.hook("quiet", "Stop"));
  const attach = bus.start(bus.as("bob", "attach", "bench")), plugin = new Conversation(attach);
  await plugin.ask("start", { session_id: "bob" });
  await plugin.ask("call", { name: "join_room", arguments: { room_id: "lounge" } });
  await plugin.ask("tool", { name: "list" });
  const receivers = [
    { what: "a hook's receiver", sessionId: "quiet", pid: bus.start(bus.hook("quiet", "Stop", 1)).pid },
    { what: "attach", sessionId: "bob", pid: attach.pid },
  ];
  await sleep(SETTLING_SECONDS * 1000);
  const cpuBefore = receivers.map(({ pid }) => cpuSeconds(pid));
  await sleep(IDLE_SECONDS * 1000);
  const rows = receivers.flatMap(({ what, pid }, index): Row[] => {
    const percent = (cpuSeconds(pid) - cpuBefore[index]!) / IDLE_SECONDS * 100;
    const cpu = {
      what: `${what}, idle: CPU`,
      measured: `${percent.toFixed(3)}%`,
      target: "under 0.1%",
      met: percent < 0.1,
    };
    return [cpu, memoryRow(`${what}, idle`, pid)];
  });

  using store = bus.store();
  for (let count = 0; count < MESSAGES; count++) {
    for (const { sessionId } of receivers) {
      postTo(store, sessionId, { deferred: true });
      if (count % 10 === 9) settle(store, [...unread(store, peerBySession(store, sessionId)!.id)]);
    }
  }
  await sleep(IDLE_SECONDS * 1000);
  return [...rows, ...receivers.map(({ what, pid }) => memoryRow(`${what}, after 10,000`, pid))];
}

/** Most of the resident set is Deno's own code, which all its processes share. */
function memoryRow(what: string, pid: number): Row {
  const measured = `${megabytes(pid, "Rss").toFixed(0)} MB RSS, ${megabytes(pid, "Pss").toFixed(0)} MB PSS`;
  return { what, measured, target: `at most ${LIMIT_MB} MB RSS`, met: megabytes(pid, "Rss") <= LIMIT_MB };
}
