import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../../scripts/run.ts";
import { Peer } from "../support/peer.ts";
import { type RunOptions, until, type World } from "../support/world.ts";

/** Leaves on a world's PATH only the system's programs and what gets installed in its HOME. It gives that c2c. */
export function useInstalled(world: World): string {
  world.env.PATH = `${world.home}/.local/bin:/usr/bin:/bin`;
  return join(world.home, ".local/bin/c2c");
}

/** A session that runs whichever c2c is on the PATH. */
export class User extends Peer {
  override c2c(args: string[], options?: RunOptions) {
    return this.run(["env", "c2c", ...args], options);
  }

  /** Waits until a client's session would wake, and gives its alias. */
  async wakeable(client: string): Promise<string> {
    const find = async () => (await this.json(["list"])).find((row) => row.client_type === client && row.wake.expected);
    return (await until(`${client} to have a receiver`, find)).alias;
  }

  /** Waits until a message is settled. */
  async untilSeen({ message_id }: { message_id: string }) {
    const state = async () => (await this.json(["trace", message_id])).copies[0].state;
    await until("the mail to be settled", async () => await state() === "seen");
  }
}

/** Runs a program, which must succeed, and gives all that it printed. */
export async function succeed(world: World, command: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await world.run(command, options);
  assert.equal(code, 0, `${command.join(" ")}: ${stdout}${stderr}`);
  return stdout + stderr;
}

/** The install script. */
export const SCRIPT = join(PROJECT, "install.sh");

/** Serves a folder on loopback, and gives its address. */
export function serve(world: World, folder: string) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const path = join(folder, new URL(url).pathname);
    return existsSync(path) ? new Response(Deno.readFileSync(path)) : new Response(null, { status: 404 });
  });
  world.defer(() => server.shutdown());
  return `http://127.0.0.1:${server.addr.port}`;
}
