import { CLIENTS } from "../clients/mod.ts";
import { showWaitingNotices } from "../coordination/desktop_notice.ts";
import { runHook } from "../delivery/hook_runner.ts";
import { Context } from "../identity/context.ts";
import { isOn } from "../platform/env.ts";
import { preferStablePath } from "../platform/programs.ts";
import { messageOf } from "../util/errors.ts";
import { narrow } from "./access.ts";
import { note, print, readStdin } from "./streams.ts";

// A hook that fails must be gone within 2 s, so it waits only this long for its input and for a locked store.
const INPUT_TIMEOUT_MS = 1000;
const STORE_TIMEOUT_MS = 800;
// A tool hook's payload holds the tool's whole output.
const MAX_PAYLOAD_BYTES = 64 * 1024 * 1024;

/** Runs `c2c hook CLIENT …`. Whatever goes wrong, it exits 0 and leaves the mail. */
export async function runHookCommand(words: readonly string[]): Promise<number> {
  // Where there is no code cache, an error that is thrown below the program's top level has V8 parse all of that again.
  await Promise.resolve();
  try {
    const context = new Context({ clients: CLIENTS, note, timeoutMs: STORE_TIMEOUT_MS });
    if (isOn(context.env("C2C_HOST_OWNED_MAILBOX"))) return 0;
    if (Deno.build.standalone && words.length > 1) preferStablePath(context.env); // It may be a receiver.
    narrow("receiver", context);
    const named = context.client(words[0]);
    const client = named ?? CLIENTS.find(({ formerHookNames }) => formerHookNames?.includes(words[0] ?? ""));
    if (!client?.hooks) throw new Error(`there are no hooks for "${words[0]}"; see \`c2c hook --help\``);
    const [adapter, payload] = await Promise.all([client.hooks(context.env), readPayload()]);
    showWaitingNotices(context.roots.storeFolder, () => context.store);
    const code = await runHook(context, {
      client,
      adapter,
      payload,
      args: words.slice(named ? 1 : 0),
      env: context.env,
      print,
    });
    context.beforeExit();
    return code;
  } catch (error) {
    note(`c2c hook: ${messageOf(error)}`);
    return 0;
  }
}

async function readPayload(): Promise<Record<string, unknown>> {
  // The first `setTimeout` of a process takes 6 ms, and `Atomics.waitAsync` has no such cost.
  const deadline = Atomics.waitAsync(new Int32Array(new SharedArrayBuffer(4)), 0, 0, INPUT_TIMEOUT_MS).value;
  const bytes = await Promise.race([readStdin(MAX_PAYLOAD_BYTES), deadline]);
  if (typeof bytes === "string") throw new Error("no payload came on stdin");
  if (!bytes) throw new Error(`the payload is over the limit of ${MAX_PAYLOAD_BYTES} bytes`);
  return { ...JSON.parse(new TextDecoder().decode(bytes)) };
}
