import type { Waker } from "../../delivery/client.ts";
import { SHORT_POINTER } from "../../delivery/envelope.ts";
import type { Context } from "../../identity/context.ts";
import { readText, removeFile } from "../../platform/files.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import type { Peer } from "../../store/peers.ts";
import { messageOf } from "../../util/errors.ts";
import { isHeadless } from "./command_line.ts";
import { inputFile, LAUNCHER_VARIABLE, qwenFolder } from "./mod.ts";

const RETRY_MS = 3000;

/**
 * Wakes Qwen Code through the input file that its settings name. Its messaging socket would need no setting, but a
 * message from there is submitted again, without pause or end, whenever its turn fails or is cancelled.
 */
export function inputFileWaker({ env, processes }: Context, { pid }: Peer): Waker | undefined {
  const path = inputFile(env), process = pid === null ? undefined : processes.get(pid);
  const isNamed = readText(`${qwenFolder(env)}/settings.json`)?.includes(`{${LAUNCHER_VARIABLE}}.jsonl`);
  const isRead = isNamed && !isHeadless(process) && !process?.words.some((word) => /^--input-file(=|$)/.test(word));
  if (!path || pid === null || !isRead) return undefined;
  const removeInput = (): void => removeFile(path);
  return {
    route: "polled_queue",
    hasAgentGone: watchProcess(pid),
    // A second receiver never ticks, and so cannot remove the first one's wake as it leaves.
    tick: () => addEventListener("unload", removeInput),
    async wake() {
      // Qwen Code reads the file from its start again if the text differs, which the id ensures.
      const line = JSON.stringify({ type: "submit", text: SHORT_POINTER, id: crypto.randomUUID() });
      try {
        await Deno.writeTextFile(path, `${line}\n`, { mode: 0o600 });
        return { type: "sent" };
      } catch (error) {
        return { type: "retry", afterMs: RETRY_MS, reason: `${messageOf(error)}: run \`c2c install qwen\`` };
      }
    },
  };
}
