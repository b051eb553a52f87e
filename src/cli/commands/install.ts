import { Refusal } from "../../errors.ts";
import * as initOperation from "../../operations/init.ts";
import * as operations from "../../operations/install.ts";
import { perform } from "../../operations/operation.ts";
import { command } from "../command.ts";
import { columns } from "../render.ts";

const DRY_RUN_FLAG = { "dry-run": { also: ["-n"], help: "Show what would change, and change nothing" } } as const;

const init = command({
  summary: "Register this session and join a room, in one step",
  flags: {
    alias: { value: "ALIAS", also: ["-a"], help: "The alias; without one, it is made for you" },
    client: { value: "NAME", also: ["-c"], help: "Which client this is, if it cannot be found out" },
    room: { value: "ROOM", also: ["-r"], help: `The room to join (${initOperation.DEFAULT_ROOM}); "" for none` },
    hooks: { help: "Also run `c2c install` for this client" },
    "with-mcp": { help: "Also run `c2c install --with-mcp` for this client" },
    "no-setup": { help: "Touch no client's settings (the default)" },
  },
  access: "setup",
  async run({ call, flags, reply }) {
    const result = perform(call, initOperation.init, { alias: flags.alias, client: flags.client, room: flags.room });
    const wantsSetup = (flags.hooks || flags["with-mcp"]) && !flags["no-setup"];
    const { alias, session_id, broker_root, client, room } = result;
    if (wantsSetup && !client) {
      throw new Refusal(`Registered as ${alias}, but cannot tell which client to set up: add --client`);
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
  summary: "Set a client up, so that its sessions join and wake by themselves",
  operands: "CLIENT",
  flags: {
    ...DRY_RUN_FLAG,
    alias: { value: "ALIAS", also: ["-a"], help: "The alias of its next session in this worktree" },
    "broker-root": { value: "DIR", also: ["-b"], help: "One broker for all its sessions, not each repository's" },
    global: { help: "For every project, where a client has the choice" },
  },
  access: "setup",
  async run({ call, flags, operands, reply }) {
    const { alias, global, "dry-run": dry_run, "broker-root": broker_root } = flags;
    reply(
      await perform(call, operations.install, { client: operands[0]!, dry_run, alias, broker_root, global }),
      reportLines,
    );
  },
});

const uninstall = command({
  summary: "Remove what install added; mail is kept",
  operands: "CLIENT",
  flags: DRY_RUN_FLAG,
  access: "setup",
  async run({ call, flags, operands, reply }) {
    reply(await perform(call, operations.uninstall, { client: operands[0]!, dry_run: flags["dry-run"] }), reportLines);
  },
});

function reportLines({ changes, notes, diff, dry_run }: operations.InstallReport): string[] {
  const changed = changes.filter(({ action, note }) => action !== "unchanged" || note);
  if (changed.length === 0) return ["Nothing to change."];
  const lines = columns(
    changed.map(({ action, path, note }) => [dry_run ? `would ${action}` : action, path, note ?? ""]),
  );
  return dry_run ? [diff ?? "", ...lines] : [...lines, ...notes];
}

export default { init, install, uninstall };
