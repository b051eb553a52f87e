import { readText } from "../platform/files.ts";
import { outputOf } from "../platform/run_program.ts";
import { MACHINE_ID_FILE } from "../platform/sandbox.ts";
import { sha256Hex } from "../util/hash.ts";

/** This machine's name on a relay. A plugin of upstream's computes it too, and the two must agree. */
export function hostId(): { host_id: string; kind: string; value: string } {
  const sources: Record<string, () => string | undefined> = {
    // Deno guards /sys behind --allow-all.
    product_uuid: () => outputOf("cat", { args: ["/sys/class/dmi/id/product_uuid"] }),
    machine_id: () => readText(MACHINE_ID_FILE),
    hostname: () => Deno.hostname(),
  };
  for (const [kind, read] of Object.entries(sources)) {
    const value = read()?.trim();
    if (value) return { host_id: sha256Hex(`${kind}=${value}`).slice(0, 12), kind, value };
  }
  throw new Error("This machine has no name");
}
