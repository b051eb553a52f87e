import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { scenario } from "../support/checks.ts";
import { stateHome } from "../support/layout.ts";
import { contents, peers } from "../support/peer.ts";

scenario("search finds a word inside text without spaces, even where an older c2c has indexed it", async (world) => {
  const [ann] = await peers(world, "ann", "bob");
  const bodies = ["我们修复了login数据库的问题", "明日サーバーを再起動します", "ฉันแก้ฐานข้อมูลแล้ว"];
  for (const body of bodies) await ann.send("bob", body);
  const found = async (words: string) => contents(await ann.json(["search", words]));

  for (const [at, words] of ["库 log 修复", "サーバー 再起動", "ข้อมูล"].entries()) {
    assert.deepEqual(await found(words), [bodies[at]]);
  }
  assert.deepEqual(await found("据数"), []);

  const index = new DatabaseSync(join(stateHome(world), "search.db"));
  index.exec("INSERT INTO words (words) VALUES ('delete-all'); PRAGMA user_version = 0");
  for (const [at, body] of bodies.entries()) {
    index.prepare("INSERT INTO words (rowid, body) VALUES (?, ?)").run(at + 1, body);
  }
  index.close();
  assert.deepEqual(await found("数据库"), [bodies[0]]);
});
