import assert from "node:assert/strict";
import { rowsIn } from "../agents/stage.ts";
import type { World } from "../support/world.ts";
import { Agent, Queue } from "./stage.ts";

/**
 * Has processes race for to-dos, and checks that each is taken and finished exactly once. Some are members, so that the
 * queue's own handing out is in the race too.
 */
export async function race(world: World, size: { takers: number; members: number; todos: number }) {
  const aliases = Array.from({ length: size.takers }, (_, at) => `taker-${at}`);
  const queue = await Queue.start(world, aliases.slice(0, size.members).map((alias) => ({ alias })));
  const adder = await Agent.start(world, "adder"), takers: Agent[] = [];
  for (const alias of aliases) takers.push(await Agent.start(world, alias));
  const added: string[] = [];
  for (let at = 0; at < size.todos; at++) added.push((await adder.call("todo_add", { content: `${at}` })).message_id);

  const taken = await Promise.all(takers.map(async (taker, at) => {
    const ids: string[] = [], isMember = at < size.members;
    for (;;) {
      const { result, error } = await taker.harness.request("call", { name: "todo_take" });
      if (error) return assert.match(error.message, /^No to-do is ready/), ids;
      ids.push(result.message_id);
      // The others keep every second one, so that both held and finished to-dos pile up.
      if (isMember || ids.length % 2 === 0) await taker.call("todo_done", { id: result.message_id });
    }
  }));

  assert.deepEqual(taken.flat().sort(), added.toSorted());
  const copies = "SELECT count(*) AS total FROM copies JOIN todos USING (messageRow)";
  assert.deepEqual(rowsIn(world, copies), [{ total: size.todos }]);
  const holders = new Map((await queue.lead.json(["todo"])).map(({ message_id, holder }) => [message_id, holder]));
  assert.deepEqual(holders, new Map(taken.flatMap((ids, at) => ids.map((id) => [id, aliases[at]]))));
  return taken.map(({ length }) => length);
}
