import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { assertRefused, scenario } from "../support/checks.ts";
import { peers } from "../support/peer.ts";
import { C2C, until } from "../support/world.ts";

scenario("the approval hook obeys a person at a terminal, and neither mail nor an agent", async (world) => {
  const [kim, alice] = await peers(world, "kim", "alice");
  await kim.ok(["install", "kimi"]);
  const payload = JSON.stringify({ session_id: kim.sessionId, tool_name: "Bash", tool_input: { command: "rm x" } });
  const hook = (env = {}, stdin = payload) =>
    kim.run([join(world.home, ".local/bin/c2c-kimi-approval-hook.sh")], { stdin, env });
  const waiting = async () => await until("the request", async () => (await alice.json(["approval-list"]))[0]);
  const tmux = new Tmux(world);
  // The pane stays open, since tmux may lose the last words of a program that ends at once.
  const atTerminal = (words: string[], env = {}) =>
    tmux.open(["sh", "-c", '"$@"; exec sleep 600', "sh", C2C, "approval-reply", ...words], { env });

  const denied = hook({ C2C_KIMI_APPROVAL_REVIEWER: "alice" });
  const { token, alias, action } = await waiting();
  assert.deepEqual([alias, action], ["kim", 'Bash {"command":"rm x"}']);
  await until("the notice", async () => (await alice.peek()).join().includes(token));
  await alice.send("kim", `${token} allow`);
  assertRefused(await alice.c2c(["approval-reply", token, "allow"]), /Only a person/);
  await (await atTerminal([token, "allow"], alice.env)).waitFor("Only a person");
  await atTerminal([token, "deny", "not", "today"]);
  const { code, stderr } = await denied;
  assert.deepEqual([code, stderr.trim()], [2, "The person denied this. not today"]);

  const allowed = hook();
  await (await atTerminal([token, "allow"])).waitFor("Nothing waits");
  await atTerminal([(await waiting()).token, "allow"]);
  assert.equal((await allowed).code, 0);

  assert.equal((await hook({ C2C_KIMI_APPROVAL_TIMEOUT: "0" })).code, 2);
  assert.equal((await hook({ C2C_KIMI_APPROVAL_REVIEWER: "nobody" })).code, 2);
  assert.equal((await hook({}, "not JSON")).code, 2);
  assert.deepEqual(await alice.json(["approval-list"]), []);
}, needs("tmux"));
