import { perform } from "../../operations/operation.ts";
import { type Stop, teamDown } from "../../operations/team/down.ts";
import { teamMerge } from "../../operations/team/merge.ts";
import { approvedMerging, approvedPlan, planOf, teamInit } from "../../operations/team/planning.ts";
import { type MemberRow, team } from "../../operations/team/status.ts";
import { type Start, teamUp } from "../../operations/team/up.ts";
import { Successor, watchForRemoval, watchForUpgrade } from "../../platform/upgrade.ts";
import { describeMerge } from "../../repository/work/merge.ts";
import { runKeeper } from "../../team/keeper.ts";
import { parseDuration } from "../../util/duration.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { shortId } from "../../util/message_id.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { consentFrom, YES_FLAG } from "../consent.ts";
import { grid } from "../grid.ts";
import { interruptibly } from "../interrupt.ts";
import { clock, columns, counted, orElse } from "../render.ts";
import { note } from "../streams.ts";
import { nameCell, stateCell } from "../views.ts";

const show = command({
  summary: "Show the team that c2c.toml describes, and what each member has not merged",
  examples: ["c2c team init", "c2c team up", "c2c team merge builder-1"],
  access: "setup",
  async run({ call, reply }) {
    const cells = (
      { alias, client, role, activity, status, former, todo, unmerged_files: files }: MemberRow,
    ): string[] => [
      former ? `${alias} (former)` : alias,
      client ?? "-",
      role ?? "-",
      activity ?? status,
      !files ? "?" : files.length > 0 ? `${counted(files.length, "file")} unmerged` : "-",
      todo ? `${shortId(todo.message_id)} ${todo.state === "merging" ? "(merging) " : ""}${todo.title}` : "",
    ];
    reply(
      await perform(call, team, {}),
      (rows) => orElse(columns(rows.map(cells)), "(no team: `c2c team init` writes a c2c.toml)"),
      (rows) => [
        ...grid(
          ["MEMBER", "CLIENT", "ROLE", "STATE", "WORK", "TO-DO"],
          rows.map(cells).map((
            [alias, client, role, state, ...rest],
          ) => [nameCell(alias!), client!, role!, stateCell(state!), ...rest]),
        ),
        ...rows.flatMap(({ tmux_session }) => tmux_session ? `\n${watchHint(tmux_session)}` : []).slice(0, 1),
      ],
    );
  },
});

const init = command({
  summary: "Write a starter c2c.toml for the clients on this machine",
  access: "setup",
  async run({ call, reply }) {
    reply(await perform(call, teamInit, {}), ({ path }) => `Wrote ${path}. Edit it, then run \`c2c team up\``);
  },
});

const up = command({
  summary: "Make the worktrees, start the missing members in tmux, and prove that each wakes",
  flags: {
    ...YES_FLAG,
    "dry-run": { help: "Only show the plan" },
    timeout: { value: "DURATION", help: "How long a member has to start and to wake (3m)" },
  },
  access: "open",
  async run({ call, flags, reply }) {
    if (flags["dry-run"]) {
      const { plan, lines, isApproved } = await planOf(call);
      return reply({ ...plan, approved: isApproved }, () => lines.map(escapeUntrustedLine));
    }
    const timeoutSeconds = parseDuration(flags.timeout ?? "3m");
    const plan = await approvedPlan(call, consentFrom(flags));
    return interruptibly(call, async (call) => {
      const report = await teamUp(call, { plan, timeoutSeconds });
      const isAnyUp = report.members.some(({ state }) => state !== "failed");
      reply(
        report,
        ({ members, tmux_session }) => [...members.map(startLine), ...isAnyUp ? [watchHint(tmux_session)] : []],
      );
      return report.ok ? 0 : 1;
    });
  },
});

const down = command({
  summary: "Stop the members; their mail, conversations and unmerged work are kept",
  flags: {
    remove: { help: "Also remove the worktrees that hold no unmerged work, and their branches" },
    force: { help: "With --remove, discard unmerged work too" },
  },
  access: "open",
  async run({ call, flags: { remove, force }, reply }) {
    reply(
      await perform(call, teamDown, { remove, force }),
      ({ members }) => orElse(members.map(stopLine), "No member was running"),
    );
  },
});

const merge = command({
  summary: "Commit a member's work, check it, and merge it into the base branch",
  operands: "ALIAS",
  flags: { message: { value: "TEXT", also: ["-m"], help: "The message for what it has not committed" }, ...YES_FLAG },
  access: "open",
  async run({ call, flags, operands: [alias], reply }) {
    const merging = await approvedMerging(call, consentFrom(flags));
    return interruptibly(call, async (call) => {
      const outcome = await teamMerge(call, { alias: alias!, message: flags.message, ...merging });
      reply(outcome, () => escapeUntrusted(describeMerge(outcome)));
    });
  },
});

const keep = command({
  summary: "Look after the members' worktrees; `c2c team up` starts this",
  flags: BROKER_ROOT_FLAG,
  access: "open",
  isLongLived: true,
  async run({ call }) {
    const isReplaced = watchForUpgrade(), isRemoved = watchForRemoval();
    const log = (line: string): void => note(`${clock(Date.now() / 1000)} ${line}`);
    log("This window shows the team's merges");
    await runKeeper(call, { log, isOver: () => isReplaced() || isRemoved() });
    if (isReplaced()) return await new Successor(Deno.args).takeOver();
  },
});

function startLine({ alias, state, route, reason }: Start): string {
  const outcome = {
    started: `started, and woken by ${route ?? "mail"}`,
    running: "running already",
    unproven: `started, but NOT seen to wake: ${reason}`,
    failed: `NOT started: ${reason}`,
  }[state];
  return escapeUntrusted(`${alias}: ${outcome}`).replaceAll("\n", "\n  ");
}

function stopLine({ alias, was_running, worktree, unmerged, removed }: Stop): string {
  const work = removed
    ? ", and its worktree is removed"
    : unmerged
    ? `. ${worktree} is kept, and holds ${unmerged}: \`c2c team merge ${alias}\` brings it in`
    : "";
  return escapeUntrustedLine(`${alias}: ${was_running ? "stopped" : "was not running"}${work}`);
}

function watchHint(session: string): string {
  return `To watch them: tmux ${Deno.env.get("TMUX") ? "switch-client" : "attach"} -t ${session}`;
}

export default {
  team: show,
  "team init": init,
  "team up": up,
  "team down": down,
  "team merge": merge,
  "team keep": keep,
};
