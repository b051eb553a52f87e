import { findCaller } from "../../identity/caller.ts";
import { ensureSigchldHandler } from "../../platform/children.ts";
import { selfCommand } from "../../platform/self.ts";
import { UserError } from "../../util/errors.ts";
import { present } from "../fields.ts";
import type { Call } from "../operation.ts";
import type { ConflictQuery, ConflictRows } from "./conflict_rows.ts";

/** Has `c2c conflicts` answer, as the caller and in the caller's folder. Cancelling the call ends it. */
export async function askChild(call: Call, { paths, all, hunks }: ConflictQuery): Promise<ConflictRows> {
  if (paths.some((path) => path.includes("\0"))) throw new UserError("Cannot use a path that holds a NUL character");
  const caller = findCaller(call), flags = [all ? "--all" : [], hunks ? "--hunks" : []].flat();
  // One server may serve sessions in several folders. A shell enters the folder, since this process may not look at it.
  const enter = ["-c", 'cd "$0" 2>/dev/null || cd /; exec "$@"', caller?.cwd ?? call.cwdIfAny ?? "/"];
  ensureSigchldHandler();
  const { success, stdout, stderr } = await new Deno.Command("/bin/sh", {
    args: [...enter, ...selfCommand(), "conflicts", "--json", ...flags, "--", ...paths],
    env: present({ C2C_MCP_SESSION_ID: caller?.sessionId, C2C_MCP_BROKER_ROOT: call.roots.named }),
    stdin: "null",
    signal: call.signal,
  }).output();
  if (call.signal?.aborted) throw new UserError("The call was cancelled");
  const remarks = new TextDecoder().decode(stderr);
  if (!success) throw new UserError(/^error: ([^]*)\n/m.exec(remarks)?.[1] ?? `c2c conflicts failed: ${remarks}`);
  const notes = [...remarks.matchAll(/^note: (.*)/gm)].map(([, text]) => text!);
  return Object.assign(JSON.parse(new TextDecoder().decode(stdout)), { notes });
}
