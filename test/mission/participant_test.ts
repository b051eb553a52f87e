import assert from "node:assert/strict";
import { join } from "node:path";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import type { Json } from "../support/peer.ts";
import { boundPair, CHANNEL, gateway, Mission, privateFile, Proxy, State } from "./stage.ts";

const id = () => crypto.randomUUID();
const states = (entries: Json[]) => entries.map(({ event_id, state }) => [event_id, state]);

scenario("a participant imports, inspects and accepts, and is shut out once revoked", async (world) => {
  const url = await gateway(world, { token: "open-sesame" });
  const owner = new State(world, "owner"), ann = new State(world, "ann");
  const terms = ["--title", "Release", "--objective", "Ship \x1b[2Jit", "--relay-url", url];
  assertRefused(await owner.run("create", ...terms), /token is missing or wrong: give --token/);
  const { mission_digest } = await owner.json("create", ...terms, "--token", "open-sesame");
  assertRefused(await owner.run("create", ...terms), /in use/);
  Deno.mkdirSync(join(world.dir, ".git")); // As a sandbox leaves it while a command runs. It is no repository.
  const file = join(world.dir, "ann.json"), repo = await world.repo();
  const { grant_id } = await owner.json("invite", "--label", "ann", "--out", file);
  assertRefused(await owner.run("invite", "--label", "bob", "--out", file), /exists/);
  assertRefused(await owner.run("invite", "--label", "bob", "--out", `${repo}/bob.json`), /outside Git/);
  const invitation = Deno.readTextFileSync(file);
  assert.doesNotMatch(invitation, /sesame/);

  const importing = (path: string, state = ann) => state.run("import", "--invitation-file", path);
  assertRefused(await importing(file, new State(world, "app/deep/state")), /outside Git/);
  assertRefused(await importing(privateFile(world, "")), /not JSON/);
  Deno.chmodSync(file, 0o644);
  assertRefused(await importing(file), /chmod 600/);
  const resaved = privateFile(world, `\ufeff${invitation.replaceAll("\n", "\r\n")}`);
  ann.env = { C2C_RELAY_URL: `${url}/another`, C2C_RELAY_TOKEN: "open-sesame" };
  assertRefused(await importing(resaved), /token is missing/); // One relay's token is not sent to another.
  ann.env.C2C_RELAY_URL = url;
  assert.match((await importing(resaved)).stdout, new RegExp(`digest ${mission_digest}\n.*\nobjective: Ship ␛`));

  const text = ["--text-file", privateFile(world, "\ufeffone\r\ntwo")];
  assertRefused(await ann.run("observe", ...text), /not accepted/);
  assertRefused(await ann.run("accept", "--digest", `sha256:${"0".repeat(64)}`), /not this mission's digest/);
  await ann.json("accept", "--digest", mission_digest);
  const { event_id } = await ann.json("observe", ...text);
  await world.run(ann.command("observe", "--text-file", "-"), { env: ann.env, stdin: "piped\n" });
  const page = { observations: [{ event_id, from: "ann", text: "one\ntwo", verified: true }, { text: "piped" }] };
  assertShape(await ann.json("observations"), page);
  const modes = await world.run(["find", ann.folder, owner.folder, "-perm", "/077"]);
  assert.deepEqual([modes.code, modes.stdout], [0, ""]);

  assertRefused(await ann.run("revoke", "--mission"), /owns no mission/);
  assertRefused(await owner.run("revoke"), /--grant-id or --mission/, 2);
  await owner.json("revoke", "--grant-id", grant_id);
  const refused = await ann.run("inspect", "--json");
  assertRefused(refused, /expired or revoked/);
  assertShape(JSON.parse(refused.stdout), { error_code: "collaboration_mission_invalid_credential" });
  assertShape(await owner.json("readback"), { revoked_at: undefined, grants: [{ state: "revoked" }] });
  await owner.json("revoke", "--mission");
  assertShape(await owner.json("readback"), { revoked_at: String });
  assertShape(await owner.json("observations"), page);
}, needs("git"));

scenario("a binding is checked, made once, and not edited", async (world) => {
  const mission = await Mission.create(world, await gateway(world));
  const [ann, bob] = await Promise.all([mission.join("ann", "--scopes", "append"), mission.join("bob")]);
  const config = mission.config(ann, CHANNEL);
  const bind = (change: object, state = bob) =>
    state.run("bind", "--config-file", privateFile(world, { ...config, ...change }));
  const faults: [object, RegExp][] = [
    [{ mission_digest: `sha256:${"0".repeat(64)}` }, /not the accepted one/],
    [{ peer: { ...ann.peer, public_key: bob.peer.public_key } }, /no participant/],
    [{ expires_at: "2020-01-01T00:00:00.000Z" }, /must lie ahead/],
    [{ expires_at: "2999-01-01T00:00:00.000Z" }, /no later than the grant/],
    [{ expires_at: "2999-01-01" }, /expires_at: give a UTC time/],
    [{ after: undefined }, /after: it is missing/],
    [{ target: { kind: "other" } }, /choose from codex, claude-channel, hermes/],
    [{ target: { ...CHANNEL, command: "x" } }, /command: there is no such field/],
    [{ target: { kind: "codex", thread_id: "latest", cwd: "/" } }, /thread_id: give a UUID/],
  ];
  await Promise.all(faults.map(async ([change, reason]) => assertRefused(await bind(change), reason)));
  assertRefused(await bind({}, ann), /does not allow read/);
  assertRefused(await bob.run("poll"), /not bound/);

  const both = await Promise.all([bind({}), bind({})]);
  assertRefused(both.find(({ code }) => code !== 0)!, /never replaced/);
  const binding = bob.read("wake/binding.json");
  assert.ok(both.find(({ code }) => code === 0)!.stdout.includes(binding.route_id));
  assertRefused(await bob.run("watch"), /use `c2c mission channel`/, 2);
  for (const limit of [["--seconds", "901"], ["--seconds", "0"], ["--max-deliveries", "21"]]) {
    assertRefused(await bob.run("channel", ...limit), /give 1 to/, 124);
  }
  bob.write("wake/binding.json", { ...binding, peer: bob.peer });
  assertRefused(await bob.run("poll"), /has been edited/);
  bob.write("wake/binding.json", binding);
  bob.write("invitation.json", ann.read("invitation.json"));
  assertRefused(await bob.run("poll"), /not those that were bound/);
});

scenario("a poll saves only what the peer signed for this route, and a full inbox stops it", async (world) => {
  const proxy = new Proxy(world, await gateway(world));
  const { mission, sender, receiver } = await boundPair(world, proxy.url), { route } = receiver;
  const other = await mission.join("other");
  await Promise.all([other.send(route, "not the peer"), sender.send(id(), "not the route")]);
  await sender.send(route, "to be altered");
  const first = await sender.send(route, "😀".repeat(888));
  const ack = await sender.send(route, "thanks", "--kind", "ack", "--in-reply-to", id());
  const sending = (text: string | Uint8Array) =>
    sender.run("send", "--to", route, "--text-file", privateFile(world, text));
  assertRefused(await sending("😀".repeat(889)), /shorten the text by 1$/m, 2);
  assertRefused(await sending(new Uint8Array([0xff])), /not UTF-8/);

  proxy.spoil = (_, page) => ({ ...page, observations: page.observations.toReversed() });
  assertRefused(await receiver.run("poll"), /out of order/);
  assertShape(await receiver.json("status"), { cursor: "0", entries: [] });
  proxy.spoil = (_, page) => JSON.parse(JSON.stringify(page).replace("be altered", "be changed"));
  assertShape(await receiver.json("poll"), { saved: [first, ack], ignored: 3 });
  assert.deepEqual(states(await receiver.entries()), [[first, "pending"], [ack, "stored"]]);
  proxy.spoil = (_, page) => page;
  assertShape(await receiver.json("poll"), { saved: [], ignored: 0 });

  const inbox = receiver.read("wake/inbox.json");
  const fillers = Array.from({ length: 253 }, () => ({ ...inbox.entries[1], event_id: id() }));
  receiver.write("wake/inbox.json", {
    ...inbox,
    cursor: inbox.entries[0].cursor,
    entries: [...inbox.entries, ...fillers],
  });
  const [last, beyond] = [await sender.send(route, "the last"), await sender.send(route, "one too many")];
  assertRefused(await receiver.run("poll"), /inbox is full/);
  const { entries, cursor } = receiver.read("wake/inbox.json");
  assertShape([entries.length, entries.at(-1)], [256, { event_id: last }]);
  assertShape(await receiver.json("observations", "--after", cursor), { observations: [{ event_id: beyond }] });
});

scenario("a send whose answer is lost is saved, reported as uncertain, and not repeated", async (world) => {
  const proxy = new Proxy(world, await gateway(world));
  const sender = await (await Mission.create(world, proxy.url)).join("sender");
  proxy.spoil = () => undefined;
  const lost = await sender.run("send", "--to", id(), "--text-file", privateFile(world, "hello"), "--json");
  assertRefused(lost, /may or may not have/);
  const { event_id } = JSON.parse(lost.stdout);
  assertShape(await sender.json("status"), { uncertain_sends: [event_id] });
  proxy.spoil = (_, answer) => answer;
  const { signed } = sender.read(`sent/${event_id}.json`);
  assertShape(await sender.json("observations"), { observations: [{ event_id, signed }] });
  assert.equal(proxy.count("POST observations"), 1);

  proxy.spoil = (_, answer) => ({ ...answer, terms: { ...answer.terms, objective: "Something else" } });
  assertRefused(await sender.run("inspect"), /do not have the digest/);
});
