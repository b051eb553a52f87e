import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { lines } from "../../src/util/lines.ts";
import { Bus } from "./bus.ts";
import type { Row } from "./report.ts";

const WARM_UP_SENDS = 1000;
const SENDS = 3000;
const ARGUMENTS = { to_alias: "bob", content: "hello" };

/** Sends through one long-lived process, each waiting for the answer to the one before. */
export async function throughput(c2c: string): Promise<Row[]> {
  const protocols = [
    { what: "MCP", args: ["mcp"], opening: [], request: { jsonrpc: "2.0", method: "tools/call" } },
    {
      what: "attach",
      args: ["attach", "bench"],
      opening: [{ method: "start", params: { session_id: "ann" } }],
      request: { method: "tool" },
    },
  ];
  const rows: Row[] = [];
  let rawRate = 0;
  for (const { what, args, opening, request } of protocols) {
    await using bus = await Bus.open(c2c);
    using _receiver = await bus.actAsReceiverOf("bob");
    rawRate ||= rawCommitRate(bus.home);
    const child = bus.start(bus.as("ann", ...args));
    const [writer, answers] = [child.stdin.getWriter(), lines(child.stdout)];
    let id = 0;
    const ask = async (message: object, expected: string): Promise<void> => {
      await writer.write(new TextEncoder().encode(`${JSON.stringify({ id: ++id, ...message })}\n`));
      let answer: string | undefined;
      do answer = (await answers.next()).value; while (answer?.startsWith('{"event"'));
      if (!answer?.includes(expected)) throw new Error(`${what} answered: ${answer}`);
    };
    const send = async (count: number): Promise<void> => {
      while (count-- > 0) await ask({ ...request, params: { name: "send", arguments: ARGUMENTS } }, "message_id");
    };
    for (const message of opening) await ask(message, "result");
    await send(WARM_UP_SENDS);
    const started = performance.now();
    await send(SENDS);
    const rate = SENDS / (performance.now() - started) * 1000;
    rows.push({
      what: `sends through ${what}`,
      measured: `${rate.toFixed(0)}/s, ${(rate / rawRate).toFixed(2)} x raw`,
      target: "1,000/s or 0.2 x raw",
      met: rate >= 1000 || rate >= 0.2 * rawRate,
    });
  }
  return [{ what: "raw SQLite commits", measured: `${rawRate.toFixed(0)}/s` }, ...rows];
}

function rawCommitRate(folder: string): number {
  using database = new DatabaseSync(join(folder, "raw.db"));
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE mail (body)");
  const insert = database.prepare("INSERT INTO mail VALUES ('hello')");
  const started = performance.now();
  for (let count = 0; count < SENDS; count++) insert.run();
  return SENDS / (performance.now() - started) * 1000;
}
