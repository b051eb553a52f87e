// Each limit from both sides. The caps are far above what the work needs: they stop a blow-up, and time nothing.
// Takes about 40 s on 0.8 cores.
import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { doorbell, repoRoot } from "../support/layout.ts";
import { type Json, Peer, peers } from "../support/peer.ts";
import { C2C, type RunOptions } from "../support/world.ts";
import { SIGN_OF_A_BUG } from "./values.ts";

const MIB = 1024 * 1024;
const CAPS = ["prlimit", `--data=${2048 * MIB}`, "--cpu=120"];
const CAPPED = needs("prlimit");

function capped(peer: Peer, args: string[], options?: RunOptions) {
  return peer.run([...CAPS, C2C, ...args], options);
}

async function assertEdge(what: RegExp, attempt: (extra: number) => ReturnType<typeof capped>) {
  const within = await attempt(0), beyond = await attempt(1);
  assert.equal(within.code, 0, `${what}: ${within.stderr}`);
  assert.notEqual(beyond.code, 0, `${what}`);
  assertRefused(beyond, what, beyond.code);
  assert.doesNotMatch(beyond.stderr, SIGN_OF_A_BUG);
}

/** Makes many calls through one capped `attach`, and gives their answers. */
async function callMany(peer: Peer, calls: Json[]) {
  const requests = [
    { method: "start", params: { session_id: peer.sessionId } },
    ...calls.map((params) => ({ method: "call", params })),
  ];
  const stdin = requests.map((request, id) => `${JSON.stringify({ id, ...request })}\n`).join("");
  const { stdout } = await peer.run(["sh", "-c", '"$@"; exit $?', "sh", ...CAPS, C2C, "attach", "rig"], { stdin });
  return stdout.trim().split("\n").map((line) => JSON.parse(line)).filter(({ id }) => id > 0);
}

scenario("names, keys, tasks, queries and bodies", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const x = (count: number) => "x".repeat(count);
  await assertEdge(/1 to 64/, (extra) => capped(new Peer(world), ["register", "--alias", x(64 + extra)]));
  await assertEdge(/1 to 128/, (extra) => capped(new Peer(world, { sessionId: x(128 + extra) }), ["register"]));
  await assertEdge(/1 to 128/, (extra) => capped(ann, ["rooms", "join", x(128 + extra)]));
  await assertEdge(/256/, (extra) => capped(ann, ["send", "bob", "hi", "--key", x(256 + extra)]));
  await assertEdge(/limit of 200/, (extra) => capped(ann, ["task", x(200 + extra)]));
  await assertEdge(/500/, (extra) => capped(ann, ["search", "x ".repeat(249) + x(2 + extra)]));
  await assertEdge(/1 MiB/, (extra) => capped(ann, ["send", "bob"], { stdin: x(MIB + extra) }));
  await bob.ok(["rooms", "join", x(128)]);
  await bob.poll();

  // What would make escaping, previews, mentions or the index slow, if anything did.
  for (const unit of ["<", "< ", "</", "\r", "@", "@a", "\u0001", "a ", " ", "\n"]) {
    const stdin = `<${unit.repeat(MIB / unit.length)}`.slice(0, MIB);
    // One post is looked through for mentions, and reaches an inbox to be escaped, previewed and indexed.
    const { code, stdout } = await capped(ann, ["rooms", "send", x(128), "--stdin"], { stdin });
    assert.deepEqual([code, /for: bob$/m.test(stdout)], [0, true], unit);
  }
  for (const args of [["peek-inbox"], ["log"], ["search", "a"], ["export"], ["poll-inbox"], ["history"]]) {
    const { code, stderr } = await capped(bob, args);
    assert.equal(code, 0, `${args}: ${stderr}`);
  }
}, CAPPED);

scenario("lines, frames and payloads", async (world) => {
  const [ann] = await peers(world, "ann");
  const padded = (json: string, size: number) => json.slice(0, -1) + " ".repeat(size - json.length) + "}";
  const attach = (stdin: string) =>
    ann.run(["sh", "-c", '"$@"; exit $?', "sh", ...CAPS, C2C, "attach", "rig"], { stdin });
  await assertEdge(
    /limit of 16777216/,
    (extra) => attach(`${padded('{"id":1,"method":"tools"}', 16 * MIB + extra)}\n`),
  );
  const ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  await assertEdge(
    /limit of 16777216/,
    (extra) => capped(ann, ["mcp"], { stdin: `${padded(ping, 16 * MIB - 1 + extra)}\n` }),
  );

  const deep = "[".repeat(MIB) + "]".repeat(MIB);
  const { stdout } = await attach(
    `{"id":1,"method":"start","params":{"session_id":${deep}}}\n{"id":2,"method":"tools"}\n`,
  );
  assert.match(stdout, /"id":1,"error".*\n.*"id":2,"result"/);

  // A hook never fails, so it can only say why it did nothing.
  const hook = (stdin: string) => capped(ann, ["hook", "claude"], { stdin });
  assert.doesNotMatch((await hook(padded("{}", 64 * MIB))).stderr, /limit/);
  assert.match((await hook(padded("{}", 64 * MIB + 1))).stderr, /limit of 67108864|no payload came/);
  assert.equal((await hook(`{"tool_response":${deep}}`)).code, 0);
}, CAPPED);

scenario("unread mail, waits and schedules", async (world) => {
  const [ann, bob] = await peers(world, "ann", "bob");
  const assertTakes = async (count: number, refusal: RegExp, call: (index: number) => Json) => {
    const answers = await callMany(ann, Array.from({ length: count + 1 }, (_, index) => call(index)));
    assert.deepEqual(
      [answers.length, answers.findIndex(({ error }) => error)],
      [count + 1, count],
      JSON.stringify(answers[0]),
    );
    assert.match(answers[count].error.message, refusal);
    return answers;
  };
  // All but the last 101 come in one commit, as an inbox of the OCaml c2c's.
  const backlog = Array.from(
    { length: 9_899 },
    (_, ts) => ({ from_alias: "ann", to_alias: "bob", content: "old", ts }),
  );
  Deno.writeTextFileSync(doorbell(repoRoot(world), bob.sessionId), JSON.stringify(backlog));
  assert.equal((await bob.peek()).length, backlog.length);
  const sent = await assertTakes(
    101,
    /limit of 10000/,
    () => ({ name: "send", arguments: { to_alias: "bob", content: "hi" } }),
  );
  await assertTakes(
    100,
    /100 armed waits/,
    (index) => ({ name: "wait_for_message", arguments: { reply_to: sent[index].result.message_id } }),
  );
  await assertTakes(
    100,
    /100/,
    () => ({ name: "schedule_create", arguments: { to_peer: "human", text: "hi", fire_at: "1h" } }),
  );
  assert.equal(JSON.parse((await capped(bob, ["poll-inbox", "--json"])).stdout).length, 10_000);
}, CAPPED);

scenario("a config's size and depth", async (world) => {
  const ann = new Peer(world), path = `${world.home}/.claude/settings.json`;
  Deno.mkdirSync(`${world.home}/.claude`);
  const install = (
    text: string,
  ) => (Deno.writeTextFileSync(path, text), capped(ann, ["install", "claude", "--dry-run"]));
  await assertEdge(/100/, (extra) => install(`{"a":${"[".repeat(99 + extra)}${"]".repeat(99 + extra)}}`));
  await assertEdge(/32 MiB/, (extra) => install(`{"a":"${"x".repeat(32 * MIB - 8 + extra)}"}`));
}, CAPPED);
