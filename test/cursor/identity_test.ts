// A plain process with Cursor's variables stands in for it.
import assert from "node:assert/strict";
import { assertShape, scenario } from "../support/checks.ts";
import { Host } from "../support/host.ts";
import { Peer } from "../support/peer.ts";

scenario("Cursor's variables name the client and the session", async (world) => {
  const socket = `${world.dir}/cursor-askpass-ab12.sock`;
  const cases: [Record<string, string>, string | RegExp][] = [
    [{ CURSOR_INVOKED_AS: "agent", CURSOR_ASKPASS_SOCKET: socket, CURSOR_CONVERSATION_ID: "x" }, "cursor-askpass-ab12"],
    [{ CURSOR_AGENT: "1", CURSOR_CONVERSATION_ID: "7f3a" }, "cursor-7f3a"],
    [{ CURSOR_INVOKED_AS: "cursor-agent" }, /^cli-/],
  ];
  for (const [env, session_id] of cases) {
    const cursor = await Host.start(world, "node", { env });
    const joined = await cursor.json(["init"]);
    assertShape(joined, { client: "cursor", alias: /^cursor-/, session_id });
    assertShape(await cursor.json(["init"]), { alias: joined.alias });
  }
});

scenario("Cursor with no session id takes neither the name nor the mail of another client's init", async (world) => {
  const grok = await (await Host.start(world, "node")).json(["init", "--client", "grok"]);
  const cursor = await Host.start(world, "node", { env: { CURSOR_AGENT: "1" } });
  assert.equal((await cursor.c2c(["whoami"])).code, 1);
  const { alias } = await cursor.json(["init"]);
  assert.match(alias, /^cursor-/);
  const ann = await Peer.register(world, "ann");
  await ann.send(grok.alias, "for Grok");
  assertShape((await ann.send(alias, "for Cursor")).wake, { expected: false, reason: /poll-inbox/ });
  assert.deepEqual(await cursor.poll(), ["for Cursor"]);
});
