import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { assertShape, scenario } from "../support/checks.ts";
import { stateHome, storePath } from "../support/layout.ts";
import { Peer } from "../support/peer.ts";

scenario("a store of format 1 opens whole, and takes asks", async (world) => {
  Deno.mkdirSync(stateHome(world));
  {
    using database = new DatabaseSync(storePath(world));
    database.exec(Deno.readTextFileSync(new URL("../fixtures/store_format_1.sql", import.meta.url)));
    database.exec("PRAGMA journal_mode = WAL");
  }
  const [ann, bob] = ["ann", "bob"].map((alias) => new Peer(world, { sessionId: `${alias}-session` }));

  assert.deepEqual(await bob.peek(), ["still unread 🙂", "a post"]);
  assertShape(await bob.json(["history"]), [{ content: "already read" }]);
  assertShape(await bob.json(["rooms", "history", "dev"]), [{ content: /joined/ }, { content: "a post" }]);
  assertShape([await bob.json(["config", "get"]), await bob.json(["dnd"])], [{ maxHops: 3 }, { dnd: true }]);
  assertShape(await ann.send("bob", "still unread 🙂", "--key", "k1"), { duplicate: true });
  await bob.ok(["ack", (await ann.json(["ask", "bob", "Still there?"])).message_id, "Yes"]);
  assert.equal((await ann.poll()).at(-1), "Yes");
});
