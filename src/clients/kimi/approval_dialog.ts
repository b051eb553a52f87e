import { namesIn } from "../../platform/files.ts";
import { tailOf } from "../../platform/log_tail.ts";
import type { Peer } from "../../store/peers.ts";
import { stateOf } from "./state.ts";

// A request holds the whole of a file that is to be written.
const TAIL_BYTES = 256 * 1024;
const INTERACTION = /^\{"type":"interaction\.(request|resolved)".*?"id":"(approval_[^"]+)".*"time":(\d+)\}$/gm;

/** Whether the log of any of a session's agents holds a request for approval with no answer. */
export function isAskingForApproval(peer: Peer): boolean {
  const { agents } = stateOf(peer);
  return agents !== undefined && namesIn(agents).some((name) => {
    const open = new Set<string>();
    for (const [, step, id, time] of tailOf(`${agents}/${name}/wire.jsonl`, TAIL_BYTES).matchAll(INTERACTION)) {
      if (step === "resolved") open.delete(id!);
      // A request from before this process started was cut short by a crash, and is never answered.
      else if (Number(time) / 1000 > (peer.pidStart ?? 0)) open.add(id!);
    }
    return open.size > 0;
  });
}
