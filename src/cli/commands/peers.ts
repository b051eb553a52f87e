import { type Call, perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/peers.ts";
import { setTask, showTask } from "../../operations/peers/presence.ts";
import type { RemoteRow } from "../../operations/relay/remote_agents.ts";
import { BadCombination } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { basename } from "../../util/paths.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { overlapLines } from "../overlaps_view.ts";
import { columns } from "../render.ts";
import { type ListedPeer, rosterView } from "../roster_view.ts";
import { refuseUnreadInput, STDIN_FLAG, textFrom } from "../text_input.ts";
import { nameCell, stateCell } from "../views.ts";

const list = command({
  summary: "Show who you can write to, and whether each would wake",
  flags: {
    all: { also: ["-a"], help: "Include sessions that have ended" },
    alive: { help: "Only sessions known to be running" },
    match: { value: "TEXT", help: "Only aliases that contain this" },
    global: { also: ["-g"], help: "Every repository on this machine" },
    relay: { help: "Also the agents of paired machines, and the aliases on the relay" },
  },
  access: ({ relay }) => relay ? "open" : "mail",
  async run({ call, flags, reply }) {
    const { all, alive: alive_only, match, global } = flags;
    const local = perform(call, operations.list, { all, alive_only, match, global });
    const remote = flags.relay ? await listRemote(call, { alive_only, match }) : undefined;
    const peers: ListedPeer[] = [...local, ...remote?.peers ?? []];
    if (remote?.relay_error && !flags.json) call.note(`warning: ${remote.relay_error}`);
    reply(remote ? { ...remote, peers } : peers, () => {
      if (peers.length === 0) return "No peers. Start an agent after `c2c install`, or run `c2c init` in one.";
      const table = columns([
        ["ALIAS", "CLIENT", "STATE", "BRANCH", global ? "REPOSITORY" : "WORKTREE", "UNREAD", "ASKS", "TASK", "WAKES"],
        ...peers.map(({ wake, ...peer }) => [
          peer.alias,
          peer.client_type,
          peer.activity ? `${peer.state}, ${peer.activity.replaceAll("_", " ")}` : peer.state,
          peer.branch,
          global ? peer.repo_path : peer.worktree && basename(peer.worktree),
          peer.unread,
          peer.open_asks,
          peer.task,
          wake.expected ? "yes" : `${wake.expected === null ? "perhaps" : "no"}: ${wake.reason}`,
        ]),
      ]);
      return [...table, ...overlapLines(peers)];
    }, () => rosterView(peers));
  },
});

async function listRemote(
  call: Call,
  filters: { alive_only: boolean; match?: string },
): Promise<{ peers: RemoteRow[]; relay_error: string | null }> {
  (await import("../../operations/relay/access.ts")).narrowToRelay(call);
  return await perform(call, (await import("../../operations/relay/machines.ts")).listRemote, filters);
}

const task = command({
  summary: "Say in one line what you are working on, for `list`; with no text, show it",
  operands: "[TEXT...]",
  examples: ["c2c task 'Moving the tests to the new runner'"],
  flags: { ...STDIN_FLAG, clear: { help: "Clear it, as an empty text does" } },
  async run({ call, flags, operands, reply }) {
    const hasText = operands.length > 0 || flags.stdin;
    if (hasText && flags.clear) throw new BadCombination("Give a text or --clear, and not both");
    if (!hasText && !flags.clear) {
      await refuseUnreadInput();
      return reply(perform(call, showTask, {}), ({ task }) => escapeUntrustedLine(task) || "(no task)");
    }
    const result = perform(call, setTask, { task: flags.clear ? "" : await textFrom(flags, operands) });
    reply(result, ({ task }) => task ? "task set" : "task cleared");
  },
});

const find = command({
  summary: "Search for an alias or a session id; exit 1 if there is none",
  operands: "PATTERN",
  flags: { global: { also: ["-g"], help: "Every repository on this machine" } },
  run({ call, flags, operands, reply }) {
    const found = perform(call, operations.find, { pattern: operands[0]!, global: flags.global });
    reply(
      found,
      () => columns(found.map((row) => [row.alias, row.state, row.client_type, row.broker, row.session_id])),
      () =>
        grid(
          ["ALIAS", "STATE", "CLIENT", "BROKER", "SESSION"],
          found.map((row) => [nameCell(row.alias), stateCell(row.state), row.client_type, row.broker, row.session_id]),
        ),
    );
    if (found.length > 0) return 0;
    call.note(`No alias matches${flags.global ? "" : "; --global searches every repository"}`);
    return 1;
  },
});

const sessions = command({
  summary: "Show this repository's sessions, with client and folder",
  run({ call, reply }) {
    reply(
      perform(call, operations.sessions, {}),
      (rows) => {
        if (rows.length === 0) return "No sessions.";
        return columns([
          ["SESSION_ID", "ALIAS", "CLIENT", "STATE", "CWD", "ROLE"],
          ...rows.map((
            { session_id, alias, client_type, alive, cwd, role },
          ) => [session_id, alias, client_type, stateOf(alive), cwd, role]),
        ]);
      },
      (rows) =>
        grid(
          ["SESSION", "ALIAS", "CLIENT", "STATE", "FOLDER", "ROLE"],
          rows.map((
            row,
          ) => [
            row.session_id,
            nameCell(row.alias),
            row.client_type,
            stateCell(stateOf(row.alive)),
            row.cwd,
            row.role,
          ]),
        ),
    );
  },
});

function stateOf(alive: boolean | null): string {
  return alive === null ? "unknown" : alive ? "alive" : "dead";
}

export default { list, task, find, sessions };
