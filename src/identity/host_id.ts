import { makePrivateFolder, readText, writeDurably } from "../platform/files.ts";
import { outputOf } from "../platform/run_program.ts";
import { MACHINE_ID_FILE } from "../platform/sandbox.ts";
import { sha256Hex } from "../util/hash.ts";

/** This machine's name on a relay, and what it is made from. */
export interface HostId {
  host_id: string;
  kind: "product_uuid" | "machine_id" | "hostname";
  value: string;
}

/** This machine's id. Where only the host name can give one, as on a Mac, the store keeps the name that it first saw. */
export function hostId({ folder }: { folder: string }, present: HostId = presentHostId()): HostId {
  return present.kind === "hostname" ? idOf("hostname", firstHostName(folder, present.value)) : present;
}

/** Whether a host id is this machine's. A plugin of upstream's computes its own, from the present host name. */
export function isOwnHostId(store: { folder: string }, id: string): boolean {
  const present = presentHostId();
  return id === hostId(store, present).host_id || id === present.host_id;
}

function presentHostId(): HostId {
  // Deno guards /sys behind --allow-all.
  const uuid = Deno.build.os === "linux" && outputOf("cat", { args: ["/sys/class/dmi/id/product_uuid"] });
  if (uuid) return idOf("product_uuid", uuid);
  const machineId = readText(MACHINE_ID_FILE)?.trim();
  return machineId ? idOf("machine_id", machineId) : idOf("hostname", Deno.hostname());
}

// A host name follows the network. It is kept with its folder's inode, so that a copy on another machine starts afresh.
function firstHostName(folder: string, present: string): string {
  try {
    makePrivateFolder(folder);
    const path = `${folder}/host-name`, inode = `${Deno.statSync(folder).ino}`;
    const [keptInode, kept] = readText(path)?.split(/\r?\n/) ?? [];
    if (kept && keptInode === inode) return kept;
    writeDurably(path, new TextEncoder().encode(`${inode}\n${present}\n`));
  } catch {
    // A folder that cannot be written keeps no name.
  }
  return present;
}

function idOf(kind: HostId["kind"], value: string): HostId {
  return { host_id: sha256Hex(`${kind}=${value}`).slice(0, 12), kind, value };
}
