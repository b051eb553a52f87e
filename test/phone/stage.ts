import assert from "node:assert/strict";
import { needs } from "../rig/needs.ts";
import { Tmux } from "../rig/tmux.ts";
import { Peer } from "../support/peer.ts";
import { processesOf } from "../support/processes.ts";
import { until, type World } from "../support/world.ts";
import { Telegram, TOKEN } from "./telegram.ts";

export const AT_A_TERMINAL = needs("tmux", "ps", "git");

/** Runs `c2c phone setup telegram` at a terminal that belongs to no agent, and types a token when it is asked for. */
export async function beginSetup(world: World, url: string, token = TOKEN) {
  const line = `c2c phone setup telegram --api-url ${url}; echo "[exit $?]"; exec sleep 600`;
  const pane = await new Tmux(world).open(["sh", "-c", line]);
  await pane.waitFor("@BotFather");
  await pane.type(token);
  await pane.press("Enter");
  return pane;
}

/** The code in the link that setup shows. */
export async function codeIn(pane): Promise<string> {
  return /t\.me\/mail_bot\?start=(\w+)\n/.exec(await pane.waitFor(/start=\w{32}\n/))![1];
}

/** The phone's processes. */
export function phoneProcesses(world: World, { withKeeper = false } = {}) {
  return processesOf(world).filter(({ command }) =>
    (withKeeper ? / phone serve |C2C_SERVICE/ : / phone serve /).test(command)
  );
}

/** A paired phone, and a plain peer. */
export async function paired(world: World) {
  const telegram = new Telegram(world), pane = await beginSetup(world, telegram.url);
  telegram.write(`/start ${await codeIn(pane)}`);
  assert.match(await pane.waitFor("[exit "), /\[exit 0\]/);
  await telegram.untilPolled();
  const ann = await Peer.register(world, "ann", { cwd: await world.repo("shop") });
  const findings = async () =>
    JSON.parse((await ann.c2c(["doctor", "--json"])).stdout).findings.filter(({ check }) => check === "phone");
  const finding = (code: string) =>
    until(`doctor to say ${code}`, async () => (await findings()).find((found) => found.code === code));
  const phoneStep = async ({ message_id }) => (await ann.json(["trace", message_id])).copies[0].phone;
  /** Waits until some mail is on record as sent, as it is long before a person could reply, and gives its last part. */
  const onPhone = async (receipt, text: string) => {
    await until(`"${text}" to be sent`, async () => (await phoneStep(receipt)).state === "sent");
    return await telegram.shows(text);
  };
  return { telegram, ann, finding, phoneStep, onPhone };
}
