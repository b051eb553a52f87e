import { rememberName } from "../broker/names.ts";
import { Refusal } from "../errors.ts";
import { checkNewAlias } from "../identity/aliases.ts";
import * as engine from "../install/mod.ts";
import { quoted } from "../names.ts";
import { resolve } from "../paths.ts";
import * as v from "../schema.ts";
import { selfCommand } from "../self.ts";
import { flag, optionalText, text } from "./fields.ts";
import { type Call, operation } from "./operation.ts";

/** What an install or an uninstall did, or would do. It leaves out files' contents, which may hold secrets. */
export interface InstallReport {
  ok: true;
  client: string;
  dry_run: boolean;
  changes: { path: string; action: engine.Change["action"]; note?: string }[];
  notes: string[];
  /** Only for a dry run. */
  diff?: string;
}

const TARGET_FIELDS = { client: text("The client's name"), dry_run: flag("Only show what would change") };

/** Sets a client up. */
export const install = operation({
  name: "install",
  description: "Set a client up so that its sessions join the bus and wake for mail.",
  input: v.object({
    ...TARGET_FIELDS,
    alias: optionalText("The alias of its next session in this worktree"),
    broker_root: optionalText("A broker for all its sessions, in place of each repository's"),
    with_mcp: flag("Also give it c2c's MCP server"),
    global: flag("For every project, where a client has the choice"),
  }),
  async run(call, { client, dry_run, alias, broker_root, with_mcp, global }): Promise<InstallReport> {
    if (alias !== undefined) checkNewAlias(call, alias);
    const brokerRoot = broker_root === undefined ? undefined : resolve(call.cwd, broker_root);
    const options = { ...optionsOf(call), alias, brokerRoot, withMcp: with_mcp, global };
    const plan = await planFor(call, client, options);
    const changes = (dry_run ? engine.previewInstall : engine.install)(plan, { ...targetOf(call, client), options });
    if (alias !== undefined && !dry_run) {
      rememberName(call.store, { worktree: call.repository.worktree, client }, alias);
    }
    return { ...reportOf(changes, dry_run), client, notes: plan.notes };
  },
});

/** Takes back what {@link install} added. */
export const uninstall = operation({
  name: "uninstall",
  description: "Remove what install added to a client. Mail is kept.",
  input: v.object(TARGET_FIELDS),
  async run(call, { client, dry_run }): Promise<InstallReport> {
    const plan = await planFor(call, client, optionsOf(call));
    const changes = (dry_run ? engine.previewUninstall : engine.uninstall)(plan, targetOf(call, client));
    return { ...reportOf(changes, dry_run), client, notes: [] };
  },
});

function optionsOf({ env, cwd, roots }: Call): engine.InstallOptions {
  const home = env("HOME");
  if (!home) throw new Refusal("Cannot find the clients' settings: set HOME");
  return { env, home, cwd, stateHome: roots.stateHome, c2c: selfCommand(), withMcp: false, global: false };
}

function targetOf(call: Call, client: string): engine.Target {
  return { manifests: `${call.roots.stateHome}/installs`, client };
}

async function planFor(call: Call, name: string, options: engine.InstallOptions): Promise<engine.Plan> {
  const installer = await call.client(name)?.installer?.();
  if (installer) return await installer.plan(options);
  const known = call.clients.filter((client) => client.installer).map((client) => client.name);
  throw new Refusal(`There is no installer for ${quoted(name)}: choose ${known.join(", ")}`);
}

function reportOf(changes: engine.Change[], isDryRun: boolean): Omit<InstallReport, "client" | "notes"> {
  return {
    ok: true,
    dry_run: isDryRun,
    changes: changes.map(({ path, action, note }) => ({ path, action, note })),
    diff: isDryRun ? engine.renderDiff(changes) : undefined,
  };
}
