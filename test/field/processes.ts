import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { launcherScript } from "../../src/platform/launcher_script.ts";
import { LIB } from "../support/build.ts";
import { processesOf } from "../support/processes.ts";
import { type RunOptions, until, type World } from "../support/world.ts";

/** A copy of c2c that is the world's own. Its running processes take `upgrade` for the arrival of a new release. */
export function replaceableCopy(world: World) {
  const folder = Deno.makeTempDirSync({ dir: world.dir }), program = join(folder, "c2c"), lib = join(folder, "lib");
  cpSync(LIB, lib, { recursive: true });
  Deno.writeTextFileSync(program, launcherScript({ deno: Deno.execPath(), lib }), { mode: 0o755 });
  world.env.PATH = `${folder}:${world.env.PATH}`;
  return { program, upgrade: () => Deno.utimeSync(program, 0, 0) };
}

/** The pids of a world's processes whose command matches. */
export function pidsOf(world: World, pattern: RegExp): number[] {
  return processesOf(world).filter(({ command }) => pattern.test(command)).map(({ pid }) => pid);
}

/** Waits until nothing of c2c's runs in a world: neither the program nor a shell that serves it. */
export async function untilNoneLeft(world: World) {
  const left = () => processesOf(world).filter(({ command }) => /main\.js|^\/bin\/sh -c/.test(command));
  await until("c2c to end", () => left().length === 0, 15_000).catch(() => assert.deepEqual(left(), []));
}

/** Runs c2c below a shell that stands for its client. c2c's input stays open whatever becomes of that shell. */
export function belowAClient(world: World, words: string, options?: RunOptions) {
  const client = world.spawn(["sh", "-c", `c2c ${words}; :`], options);
  const input = client.stdin.getWriter();
  const output = { text: "" };
  const reading = [client.stdout, client.stderr].map(async (stream) => {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) output.text += text;
  });
  world.defer(() => void Promise.allSettled([input.close(), ...reading]));
  return {
    pid: client.pid,
    kill: () => (client.kill("SIGKILL"), client.status),
    write: (value: object) => input.write(new TextEncoder().encode(`${JSON.stringify(value)}\n`)),
    closeInput: () => input.close(),
    printed: (text: string) => until(`"${text}"`, () => output.text.includes(text), 20_000),
    output,
  };
}
