import type { Waker } from "../../delivery/client.ts";
import { SHORT_POINTER } from "../../delivery/envelope.ts";

/** Wakes Copilot CLI through c2c's extension, which has started this process and submits each line that it prints. */
export function extensionWaker(): Waker {
  const extension = Deno.ppid;
  return {
    route: "plugin",
    // The receiver asks whether the agent has outlived its extension, as it does when extensions are reloaded.
    needs: { programs: true },
    hasAgentGone: () => Deno.ppid !== extension,
    async wake() {
      await Deno.stdout.write(new TextEncoder().encode(`${SHORT_POINTER}\n`));
      return { type: "sent" };
    },
  };
}
