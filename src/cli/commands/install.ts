import { perform } from "../../operations/operation.ts";
import * as initOperation from "../../operations/peers/init.ts";
import * as operations from "../../operations/setup/install.ts";
import {
  type CombinedReport,
  installAll,
  installSelf,
  uninstallAll,
  uninstallSelf,
} from "../../operations/setup/install_all.ts";
import { type InstallReport, remarkOn } from "../../operations/setup/install_report.ts";
import { realPath } from "../../platform/files.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { DEFAULT_ROOM } from "../../util/names.ts";
import { basename, dirname } from "../../util/paths.ts";
import { command, type Invocation } from "../command.ts";
import { columns, orElse } from "../render.ts";
import { print } from "../streams.ts";

const DRY_RUN_FLAG = { "dry-run": { also: ["-n"], help: "Show what would change, and change nothing" } } as const;

const PLACE_FLAGS = {
  global: { help: "For every project, where a client has the choice" },
  "target-dir": { value: "DIR", also: ["-t"], help: "The project, in place of the worktree around you" },
  dest: { value: "DIR", help: "With `self` or `all`: the program's folder (~/.local/bin)" },
} as const;

const init = command({
  summary: "Register this session and join a room, in one step",
  flags: {
    alias: { value: "ALIAS", also: ["-a"], help: "The alias; without one, it is made for you" },
    client: { value: "NAME", also: ["-c"], help: "Which client this is, if it cannot be found out" },
    room: { value: "ROOM", also: ["-r"], help: `The room to join (${DEFAULT_ROOM}); "" for none` },
    hooks: { help: "Also run `c2c install` for this client" },
    "with-mcp": { help: "Also run `c2c install --with-mcp` for this client" },
    "no-setup": { help: "Touch no client's settings (the default)" },
  },
  access: "setup",
  recordsOwnPath: true,
  async run({ call, flags, reply }) {
    const result = await perform(call, initOperation.init, {
      alias: flags.alias,
      client: flags.client,
      room: flags.room,
    });
    const wantsSetup = (flags.hooks || flags["with-mcp"]) && !flags["no-setup"];
    const { alias, session_id, broker_root, client, room } = result;
    if (wantsSetup && !client) {
      throw new UserError(`Registered as ${alias}, but cannot tell which client to set up: add --client`);
    }
    const report = wantsSetup
      ? await perform(call, operations.install, { client: client!, with_mcp: flags["with-mcp"] })
      : undefined;
    reply({ ...result, setup: report ? `${client} configured` : "skipped" }, () => [
      ...columns([["alias:", alias], ["session:", session_id], ["broker:", broker_root], ["room:", room]]),
      ...(report ? reportLines(report) : []),
    ]);
  },
});

const install = command({
  summary: "Set up the clients on this machine, or one, so that their sessions join and wake by themselves",
  operands: "[CLIENT|self|all]",
  flags: {
    ...DRY_RUN_FLAG,
    yes: { also: ["-y"], help: "Do not ask first" },
    "with-mcp": { help: "Also give the client c2c's MCP server" },
    gateway: { help: "Let mail start turns in the client's chat gateway, where it has one" },
    ...PLACE_FLAGS,
    alias: { value: "ALIAS", also: ["-a"], help: "The alias of the client's next session in this worktree" },
    "broker-root": { value: "DIR", also: ["-b"], help: "One broker for all its sessions, not each repository's" },
    "with-clients": { help: "With `all`: the clients on this machine, besides the program" },
  },
  examples: ["c2c install", "c2c install CLIENT --with-mcp --dry-run", "c2c install self --dest ~/bin"],
  access: "setup",
  recordsOwnPath: true,
  async run(invocation) {
    const { call, flags, operands: [what], reply } = invocation;
    const { alias, global, dest, "dry-run": dry_run, "with-mcp": with_mcp } = flags;
    if (what !== undefined && what !== "self" && what !== "all") {
      refuseFlags(flags, { names: ["dest", "with-clients"], what: "a client" });
      const places = { broker_root: flags["broker-root"], target_dir: flags["target-dir"] };
      const input = { client: what, dry_run, alias, global, with_mcp, gateway: flags.gateway, ...places };
      return reply(await perform(call, operations.install, input), reportLines);
    }
    const forOneClient = ["alias", "broker-root", "target-dir", "gateway"];
    if (what === "self") {
      refuseFlags(flags, { names: [...forOneClient, "with-mcp", "with-clients", "global"], what });
      return reply(perform(call, installSelf, { dry_run, dest }), reportLines);
    }
    refuseFlags(flags, { names: forOneClient, what: "several clients" });
    const input = { dest, with_mcp, with_clients: !what || flags["with-clients"], self_if_needed: !what };
    if (!what && !dry_run && !flags.yes) {
      const plan = await perform(call, installAll, { ...input, dry_run: true });
      if (plan.components.some((part) => part.ok && hasChanges(part))) requireConsent(plan, flags.json);
    }
    return replyWithAll(invocation, await perform(call, installAll, { ...input, dry_run }));
  },
});

const uninstall = command({
  summary: "Remove what install added, and stop what it runs; mail is kept",
  operands: "CLIENT|self|all",
  flags: { ...DRY_RUN_FLAG, ...PLACE_FLAGS },
  access: "open", // The subscribe daemon is stopped through its socket.
  async run(invocation) {
    const { call, flags, operands: [what], reply } = invocation;
    const { global, dest, "dry-run": dry_run, "target-dir": target_dir } = flags;
    if (what === "all") return replyWithAll(invocation, await perform(call, uninstallAll, { dry_run, dest }));
    if (what === "self") {
      return reply(await perform(call, uninstallSelf, { dry_run, dest: dest ?? target_dir }), reportLines);
    }
    refuseFlags(flags, { names: ["dest"], what: "a client" });
    reply(await perform(call, operations.uninstall, { client: what!, dry_run, global, target_dir }), reportLines);
  },
});

function refuseFlags(flags: Record<string, unknown>, { names, what }: { names: string[]; what: string }): void {
  const given = names.find((name) => flags[name]);
  if (given) throw new BadCombination(`--${given} means nothing for ${what}: leave it out`);
}

function requireConsent(plan: CombinedReport, isJson: boolean): void {
  const parts = plan.components.flatMap((
    part,
  ) => [`${part.client}:`, ...indented(part.ok ? changeLines(part) : [part.error])]);
  if (!isJson) print(parts.join("\n"));
  if (isJson || !Deno.stdin.isTerminal()) {
    throw new UserError("Nothing was changed, since there is nobody to ask: add --yes", {
      json: { ...plan, ok: false },
    });
  }
  if (!confirm("Make these changes? (`c2c install --dry-run` shows them line by line)")) {
    throw new UserError("Nothing was changed. `c2c install CLIENT` sets up one client alone");
  }
}

function replyWithAll({ reply, call }: Pick<Invocation, "reply" | "call">, report: CombinedReport): number {
  reply(report, ({ components, notes }) => [
    ...components.filter((part) => part.ok).flatMap((part) =>
      part.dry_run ? [`${part.client}:`, ...reportLines(part)] : [`${part.client}:`, ...indented(reportLines(part))]
    ),
    ...processLines(report),
    ...notes,
  ]);
  for (const part of report.components) if (!part.ok) call.note(`error: ${part.client}: ${part.error}`);
  return report.ok ? 0 : 1;
}

function reportLines(report: InstallReport): string[] {
  const lines = [...changeLines(report), ...processLines(report)];
  if (!hasChanges(report)) return [...lines, "Nothing to change."];
  return report.dry_run ? [report.diff ?? "", ...lines] : [...lines, ...report.notes];
}

function hasChanges({ changes, processes = [] }: InstallReport): boolean {
  return changes.some(({ action }) => action !== "unchanged") || processes.length > 0;
}

function changeLines({ changes, dry_run }: InstallReport): string[] {
  return columns(
    worthListing(changes).map((change) => {
      const verb = change.action === "unchanged" ? "keep" : change.action;
      return [dry_run ? `would ${verb}` : verb, change.path, remarkOn(change)];
    }),
  );
}

/** Leaves out what goes without saying: the folders above a listed file, and the contents of a folder of c2c's own. */
function worthListing(changes: InstallReport["changes"]): InstallReport["changes"] {
  // A new folder is reported by its real path, and a file by the path that its client uses.
  const shown = changes.filter(({ action, note }) => action !== "unchanged" || note).map((change) => ({
    change,
    real: `${realPath(dirname(change.path))}/${basename(change.path)}/`,
    isOwn: basename(change.path).includes("c2c"),
  }));
  const holds = (outer: { real: string }, inner: { real: string }): boolean =>
    outer.real !== inner.real && inner.real.startsWith(outer.real);
  return shown.filter((each) =>
    remarkOn(each.change) ||
    !shown.some((other) => other.isOwn && holds(other, each) || !each.isOwn && holds(each, other))
  ).map(({ change }) => change);
}

function processLines({ processes = [], dry_run }: Pick<InstallReport, "processes" | "dry_run">): string[] {
  return columns(
    processes.map((
      { action, kind, name, note },
    ) => [dry_run ? `would ${action}` : action, `${kind} ${name}`, note ?? ""]),
  );
}

function indented(lines: string[]): string[] {
  return orElse(lines, "Nothing to change.").map((line) => `  ${line}`);
}

export default { init, install, uninstall };
