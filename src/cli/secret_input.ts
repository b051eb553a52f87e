import { UserError } from "../util/errors.ts";
import { note } from "./streams.ts";

const CTRL_C = "\x03", CTRL_D = "\x04", BACKSPACES = "\x7f\b";

/** Reads a line from the terminal without showing it. */
export async function readSecret(question: string): Promise<string> {
  const buffer = new Uint8Array(1024);
  let line = "";
  Deno.stdin.setRaw(true);
  try {
    note(question);
    for (let size; (size = await Deno.stdin.read(buffer));) {
      for (const key of new TextDecoder().decode(buffer.subarray(0, size))) {
        if (key === "\r" || key === "\n") return line;
        if (key === CTRL_C || key === CTRL_D) throw new UserError("Nothing was done");
        line = BACKSPACES.includes(key) ? line.slice(0, -1) : line + key;
      }
    }
    return line;
  } finally {
    Deno.stdin.setRaw(false);
  }
}
