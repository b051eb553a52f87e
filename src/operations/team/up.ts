import { offerTodos } from "../../coordination/todos_merging.ts";
import { takeFileLock } from "../../platform/file_lock.ts";
import { selfCommand } from "../../platform/self.ts";
import { hasKeeper, replaceTeam } from "../../store/team.ts";
import { findInstance } from "../../supervisor/places.ts";
import type { Member } from "../../team/config.ts";
import { homeOf, isRunning, memberPath } from "../../team/places.ts";
import { kickoffFor } from "../../team/plan.ts";
import { type Plan, readRecord, teamFolder, updateRecord } from "../../team/record.ts";
import { KEEPER_WINDOW, TeamSession } from "../../team/tmux.ts";
import { UserError } from "../../util/errors.ts";
import { waitUntil } from "../../util/wait.ts";
import type { Call } from "../operation.ts";
import { prepareFolder } from "./folder.ts";
import { proveWake } from "./proof.ts";

/** What became of one member. */
export interface Start {
  alias: string;
  client: string;
  /** `started` has been seen to wake, and `unproven` runs but has not. `running` was left as it was. */
  state: "started" | "running" | "unproven" | "failed";
  route?: string;
  reason?: string;
}

/** What `team up` did. */
export interface UpReport {
  ok: boolean;
  tmux_session: string;
  members: Start[];
}

const LAUNCH_TIMEOUT_MS = 30_000;
const KEEPER_LEAVES_MS = 3000;

/** Makes the worktrees and starts the members that are missing, and proves that mail wakes each of those. */
export async function teamUp(
  outer: Call,
  { plan, timeoutSeconds }: { plan: Plan; timeoutSeconds: number },
): Promise<UpReport> {
  const session = new TeamSession(outer), home = await homeOf(outer, plan.base);
  const call = outer.fork({ cwd: home.root }), { store } = call, brokerId = call.broker.id;
  using lock = await takeFileLock(`${teamFolder(call)}/up.lock`);
  if (!lock) throw new UserError("Another `c2c team up` is running for this repository: wait for it");
  const isUp = ({ alias }: Member): boolean => isRunning(call, alias);
  const missing = plan.members.filter((member) => !isUp(member)), unproven = new Set(missing);
  // Clones of one project share their aliases and their queue, and a keeper with no members leaves within a second.
  const isVacant = (): boolean => !hasKeeper(store, brokerId);
  if (
    !readRecord(call).aliases.some((alias) => isRunning(call, alias)) &&
    !await waitUntil(isVacant, { timeoutMs: KEEPER_LEAVES_MS })
  ) {
    throw new UserError(
      "A team runs in another clone of this project, or is finishing a merge: run `c2c team down` there first",
    );
  }
  updateRecord(
    call,
    ({ aliases }) => ({ aliases: [...new Set([...aliases, ...plan.members.map(({ alias }) => alias)])] }),
  );

  // A member that was given a to-do at once would be too busy to show that it wakes.
  const publish = (): void => {
    const places = plan.members.map((member) => ({
      alias: member.alias,
      role: unproven.has(member) ? null : member.role ?? null,
      takesTodos: member.todos && !unproven.has(member) ? 1 as const : 0 as const,
      isAutoMerged: plan.merge === "auto" && member.branch ? 1 as const : 0 as const,
    }));
    store.write(() => replaceTeam(store, brokerId, places));
    offerTodos(store, brokerId);
  };
  publish();
  const starts = new Map<Member, Omit<Start, "alias" | "client">>();
  for (const member of plan.members.filter((each) => !unproven.has(each))) {
    const { alias, branch } = member, { cwd } = findInstance(call, alias)!.record;
    if (!branch || cwd === memberPath(call, alias)) continue;
    starts.set(member, {
      state: "failed",
      reason: `an instance of that name runs in ${cwd}: run \`c2c stop ${alias}\` first`,
    });
  }
  try {
    for (const member of missing) {
      call.signal?.throwIfAborted();
      try {
        const cwd = await prepareFolder(call, { member, plan, home });
        call.note(`Starting ${member.alias}`);
        session.open(member.alias, { command: startCommand(call, { member, plan }), cwd });
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        starts.set(member, { state: "failed", reason: error.message });
      }
    }
    const launched = missing.filter((member) => !starts.has(member));
    const isSettled = (member: Member): boolean => isUp(member) || session.hasEnded(member.alias);
    await waitUntil(() => launched.every(isSettled), {
      timeoutMs: LAUNCH_TIMEOUT_MS,
      everyMs: 200,
      signal: call.signal,
    });
    if (plan.members.some(isUp)) await startKeeper(call, session);
    await Promise.all(launched.map(async (member) => {
      starts.set(member, await proveWake(call, { alias: member.alias, session, timeoutSeconds }));
      unproven.delete(member);
      publish();
    }));
  } finally {
    unproven.clear();
    publish();
  }
  const members = plan.members.map((member): Start => ({
    alias: member.alias,
    client: member.client,
    state: "running",
    ...starts.get(member),
  }));
  return {
    ok: members.every(({ state }) => state === "started" || state === "running"),
    tmux_session: session.name,
    members,
  };
}

function startCommand({ roots }: Call, { member, plan }: { member: Member; plan: Plan }): string[] {
  const { alias, client, model, edits, args } = member;
  return [
    ...roots.named ? ["/usr/bin/env", `C2C_MCP_BROKER_ROOT=${roots.named}`] : [],
    ...[...selfCommand(), "start", client, `--name=${alias}`, `--alias=${alias}`, "--reset-options", "--trust-folder"],
    ...edits ? ["--allow-edits"] : [],
    ...model ? [`--model=${model}`] : [],
    ...[`--prompt=${kickoffFor(member, plan)}`, "--", ...args],
  ];
}

async function startKeeper(call: Call, session: TeamSession): Promise<void> {
  const isKept = (): boolean => hasKeeper(call.store, call.broker.id);
  if (isKept()) return;
  const command = [...selfCommand(), "team", "keep", ...call.roots.named ? ["--broker-root", call.roots.named] : []];
  session.open(KEEPER_WINDOW, { command, cwd: call.cwd });
  await waitUntil(() => isKept() || session.hasEnded(KEEPER_WINDOW), { timeoutMs: LAUNCH_TIMEOUT_MS, everyMs: 100 });
}
