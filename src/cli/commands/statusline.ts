import { asOwner } from "../../operations/mail/inbox_owner.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/statusline.ts";
import { UserError } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { otherSideOf } from "../overlaps_view.ts";
import { counted } from "../render.ts";
import { readStdin } from "../streams.ts";

type Status = ReturnType<typeof operations.statusline.run>;

const MAX_PAYLOAD_BYTES = 1024 * 1024;

const statusline = command({
  summary: "Print one line for a status bar: what waits for you, and who runs",
  flags: { stdin: { help: "Take the session from the session_id of a JSON object on stdin" } },
  examples: [`tmux set -g status-right '#(cd #{q:pane_current_path} && c2c statusline)'`],
  async run({ call, flags, reply }) {
    const owner = asOwner(call, { sessionId: flags.stdin ? await sessionOnStdin() : undefined });
    reply(perform(owner, operations.statusline, {}), lineOf);
  },
});

function lineOf(status: Status): string {
  const { alias, unread, open_asks, peers, claims, queued_for, dnd, paused } = status;
  const parts = [
    `c2c ${alias ?? "(no alias)"}`,
    unread && `${unread} unread`,
    open_asks && counted(open_asks, "ask"),
    counted(peers, "peer"),
    inTrouble(status.failing, "failing"),
    inTrouble(status.waiting_for_approval, "waiting for approval"),
    inTrouble(status.deaf, "not waking"),
    inConflict(status),
    claims && counted(claims.length, "claim"),
    queued_for && counted(queued_for.length, "queued claim"),
    dnd && "do-not-disturb",
    paused && "paused",
  ];
  return escapeUntrustedLine(parts.filter(Boolean).join(" · "));
}

function inConflict({ alias, conflicts }: Status): string {
  const [first] = conflicts;
  if (!first) return "";
  if (conflicts.length > 1) return counted(conflicts.length, "conflict");
  const lead = alias && first.aliases.includes(alias) ? "conflict" : `${first.aliases[0]} conflicts`;
  return `${lead} with ${otherSideOf(first)}`;
}

function inTrouble(aliases: readonly string[], state: string): string {
  return aliases.length === 0 ? "" : `${aliases.length === 1 ? aliases[0] : aliases.length} ${state}`;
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
