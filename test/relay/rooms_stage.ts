import type { Caller, Json } from "../support/peer.ts";
import { Machine } from "../support/relay.ts";
import { until, type World } from "../support/world.ts";

/** `laptop` holds the rooms, and has granted them to the others, which are each paired with it alone. */
export async function star(world: World, relay: { url: string }, ...names: string[]) {
  const [laptop, ...others] = await Promise.all(["laptop", ...names].map((name) => Machine.on(world, relay, name)));
  for (const other of others) {
    await laptop.pairWith(other);
    await laptop.ok(["relay", "grant", other.name, "rooms"]);
  }
  return [laptop, ...others];
}

/** Runs a rooms command that needs the holder, and gives "granted" or the refusal, even if that comes late, as mail. */
export async function request(caller: Caller, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await caller.c2c(["rooms", ...args, "--json"]);
  if (code !== 0) return stderr;
  if (!JSON.parse(stdout).pending) return "granted";
  const { content, message_id } = await untilMail(caller, /has (granted|refused) your request/);
  await caller.ok(["read", message_id]);
  return /has granted/.test(content) ? "granted" : content;
}

/** Waits for an unread message, and leaves it unread. */
export function untilMail(reader: Caller, pattern: RegExp): Promise<Json> {
  const find = async () => (await reader.json(["peek-inbox"])).find(({ content }: Json) => pattern.test(content));
  return until(`mail like ${pattern}`, find);
}

/** The posts among some rows, as "writer: text". */
export function posts(rows: Json[]): string[] {
  return rows.filter(({ from_alias }) => !from_alias.startsWith("c2c-system"))
    .map(({ from_alias, content }) => `${from_alias}: ${content}`);
}

/** Waits until a room's members are these, in any order. */
export function untilMembers(caller: Caller, room: string, expected: string[]) {
  const members = async () => (await caller.json(["rooms", "members", room])).map(({ alias }: Json) => alias).sort();
  return until(`${room} to have ${expected}`, async () => `${await members()}` === `${expected.toSorted()}`);
}

/** Waits until `trace` gives these states, as "recipient state", in any order. */
export function untilTraced(caller: Caller, id: string, expected: string[]) {
  const states = async () => (await caller.json(["trace", id])).copies.map(({ to, state }: Json) => `${to} ${state}`);
  return until(`the trace ${expected}`, async () => `${(await states()).sort()}` === `${expected.toSorted()}`);
}
