import { asOwner } from "../../operations/mail/inbox_owner.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/statusline.ts";
import { UserError } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { counted } from "../render.ts";
import { readStdin } from "../streams.ts";

const MAX_PAYLOAD_BYTES = 1024 * 1024;

const statusline = command({
  summary: "Print one line for a status bar: what waits for you, and who runs",
  flags: { stdin: { help: "Take the session from the session_id of a JSON object on stdin" } },
  examples: [`tmux set -g status-right '#(cd #{q:pane_current_path} && c2c statusline)'`],
  async run({ call, flags, reply }) {
    const owner = asOwner(call, { sessionId: flags.stdin ? await sessionOnStdin() : undefined });
    reply(perform(owner, operations.statusline, {}), ({ alias, unread, open_asks, peers, dnd, paused, ...trouble }) =>
      [
        `c2c ${escapeUntrustedLine(alias ?? "(no alias)")}`,
        unread && `${unread} unread`,
        open_asks && counted(open_asks, "ask"),
        counted(peers, "peer"),
        inTrouble(trouble.failing, "failing"),
        inTrouble(trouble.waiting_for_approval, "waiting for approval"),
        inTrouble(trouble.deaf, "not waking"),
        dnd && "do-not-disturb",
        paused && "paused",
      ].filter(Boolean).join(" · "));
  },
});

function inTrouble(aliases: readonly string[], state: string): string {
  return aliases.length === 0
    ? ""
    : `${aliases.length === 1 ? escapeUntrustedLine(aliases[0]!) : aliases.length} ${state}`;
}

async function sessionOnStdin(): Promise<string> {
  const text = new TextDecoder().decode(await readStdin(MAX_PAYLOAD_BYTES));
  try {
    const id = JSON.parse(text)?.session_id;
    if (typeof id === "string") return id;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new UserError(
    "Cannot read the session: give a JSON object of at most 1 MiB with a session_id, or leave out --stdin",
  );
}

export default { statusline };
