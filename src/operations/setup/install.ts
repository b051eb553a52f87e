import type { KnownClient } from "../../client_api/client.ts";
import type { InstallationState } from "../../doctor/check.ts";
import { checkNewAlias } from "../../identity/aliases.ts";
import { repositoryAt } from "../../identity/repository.ts";
import * as engine from "../../install/mod.ts";
import { exists } from "../../platform/files.ts";
import { isProgram } from "../../platform/programs.ts";
import { selfCommand } from "../../platform/self.ts";
import { rememberName } from "../../store/names.ts";
import type { Peer } from "../../store/peers.ts";
import { BadCombination, UserError } from "../../util/errors.ts";
import { quoted } from "../../util/names.ts";
import { resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { homeOf, installationAt, installationsOf, isInOtherProfile, placeOf, targetOf } from "./installations.ts";
import { allowReceivers, stopProcesses } from "./_uninstall_processes.ts";
import { type InstallReport, remarkOn, reportOf } from "./install_report.ts";

const TARGET_FIELDS = {
  client: text("The client's name"),
  dry_run: flag("Only show what would change"),
  global: flag("For every project, where a client has the choice"),
  target_dir: optionalText("The project, in place of the worktree around the caller"),
};

/** Sets a client up. What an earlier install was asked for still holds. */
export const install = operation({
  name: "install",
  description: "Set a client up so that its sessions join the bus and wake for mail.",
  input: v.object({
    ...TARGET_FIELDS,
    alias: optionalText("The alias of its next session in this worktree"),
    broker_root: optionalText("A broker for all its sessions, in place of each repository's"),
    with_mcp: flag("Also give it c2c's MCP server"),
    gateway: flag("Let mail start turns in its chat gateway"),
    c2c: v.optional(v.array(v.string()), selfCommand),
  }),
  async run(call, { client: name, dry_run, alias, broker_root, with_mcp, gateway, global, target_dir, c2c }) {
    const { client, installer } = await installerOf(call, name);
    if (gateway && !installer.hasGateway) {
      throw new BadCombination(`--gateway means nothing for ${client.title}: leave it out`);
    }
    if (alias !== undefined) checkNewAlias(call, alias);
    const worktree = projectOf(call, target_dir);
    if (!exists(worktree)) throw new UserError(`Cannot install into "${worktree}": there is no such folder`);
    const [forUser, forProject] = [targetOf(call, client), targetOf(call, client, worktree)];
    const hasProjectPart = installer.projectPlan && ((with_mcp && !global) || installationAt(call, forProject));
    const targets = installer.isPerProject && !global ? [forProject] : [forUser, ...hasProjectPart ? [forProject] : []];

    const wanted = await Promise.all(targets.map(async (target) => {
      const saved = installationAt(call, target)?.options;
      const options: engine.SavedOptions = {
        cwd: target.project ?? call.cwd,
        c2c,
        withMcp: with_mcp || Boolean(saved?.withMcp),
        global: !target.project && Boolean(installer.isPerProject || (global && with_mcp) || saved?.global),
        gateway: gateway || saved?.gateway,
        alias: alias ?? saved?.alias,
        brokerRoot: broker_root === undefined ? saved?.brokerRoot : resolve(call.cwd, broker_root),
      };
      const installation = { ...target, options };
      return { installation, plan: await planOf(call, installation) };
    }));
    // Every part is previewed first, so that an error in one part comes before anything is written for another.
    let changes = wanted.flatMap(({ plan, installation }) => engine.previewInstall(plan, installation));
    if (!dry_run) changes = wanted.flatMap(({ plan, installation }) => engine.install(plan, installation));
    if (!dry_run) allowReceivers(call, { client: name, brokerRoot: wanted[0]!.installation.options.brokerRoot });
    if (alias !== undefined && !dry_run) {
      rememberName(call.store, { worktree: repositoryAt(worktree).worktree, client: name }, alias);
    }
    return reportOf(changes, { client: name, dry_run, notes: wanted.flatMap(({ plan }) => plan.notes) });
  },
});

/** Takes back what {@link install} added. */
export const uninstall = operation({
  name: "uninstall",
  description: "Remove what install added to a client. Mail is kept.",
  input: v.object({
    ...TARGET_FIELDS,
    everywhere: flag("In every project and profile, leaving its processes to the caller"),
  }),
  async run(call, { client: name, dry_run, global, target_dir, everywhere }): Promise<InstallReport> {
    const { client, installer } = await installerOf(call, name);
    const recorded = installationsOf(call).filter((installation) => installation.client === name);
    const [forUser, forProject] = [targetOf(call, client), targetOf(call, client, projectOf(call, target_dir))];
    let targets: engine.Target[];
    if (everywhere) targets = recorded;
    else if (installer.isPerProject) {
      const isOnlyGlobal = !target_dir && !installationAt(call, forProject) && installationAt(call, forUser);
      targets = [global || isOnlyGlobal ? forUser : forProject];
    } else {
      // Without the hooks, a project's part is of no use. A part with no install record may be upstream's.
      const unrecorded = installer.projectPlan && !installationAt(call, forProject) ? [forProject] : [];
      targets = [forUser, ...recorded.filter(({ project }) => project), ...unrecorded];
    }

    const wanted = await Promise.all(targets.map(async (target) => {
      const cwd = target.project ?? call.cwd;
      const fallback = { cwd, c2c: selfCommand(), withMcp: true, global: !target.project };
      const options = { ...installationAt(call, target)?.options ?? fallback, cwd };
      return { target, plan: await planOf(call, { ...target, options }) };
    }));
    let changes = wanted.flatMap(({ plan, target }) => engine.previewUninstall(plan, target));
    if (!dry_run) changes = wanted.flatMap(({ plan, target }) => engine.uninstall(plan, target));
    const left = recorded.filter((one) =>
      !targets.some(({ project, profile }) => project === one.project && profile === one.profile)
    );
    // A session does not say which profile it has, so it keeps its receiver while any installation could be its own.
    const isAffected = ({ client, worktree }: Pick<Peer, "client" | "worktree">): boolean =>
      client === name && !left.some(({ project }) => project === undefined || project === worktree);
    const wasInstalled = left.length < recorded.length || changes.some(({ action }) => action !== "unchanged");
    const brokerRoots = recorded.map(({ options }) => options.brokerRoot);
    const processes = wasInstalled && !everywhere
      ? await stopProcesses(call, { dryRun: dry_run, brokerRoots, isAffected })
      : [];
    const notes = dry_run ? [] : left.map((installation) => `Still installed: ${placeOf(call, installation)}`);
    return reportOf(changes, { client: name, dry_run, notes, processes });
  },
});

/** The installations that the environment selects, each compared with what it would be made as now. */
export function inspectInstallations(call: Call): Promise<InstallationState[]> {
  const current = installationsOf(call).filter((installation) =>
    !isInOtherProfile(call, installation) && exists(installation.project ?? "/")
  );
  return Promise.all(current.map(async (saved): Promise<InstallationState> => {
    const withCommand = (c2c: string[]): engine.Installation => ({ ...saved, options: { ...saved.options, c2c } });
    const renewed = withCommand(selfCommand());
    const repair = async (): Promise<void> => {
      const changes = engine.install(await planOf(call, renewed), renewed);
      for (const change of changes) if (change.backups?.length) call.note(`${change.path}: ${remarkOn(change)}`);
    };
    // A different c2c running this check is not drift, as long as the c2c that the client calls still exists.
    const expected = isProgram(saved.options.c2c[0] ?? "") ? saved : renewed;
    try {
      const changes = engine.previewInstall(await planOf(call, expected), expected);
      const drift = changes.filter(({ action }) => action !== "unchanged");
      return { ...saved, drift, kept: changes.filter(({ isKept }) => isKept), repair };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { ...saved, drift: [], kept: [], problem: error.message, repair };
    }
  }));
}

async function installerOf(call: Call, name: string): Promise<{ client: KnownClient; installer: engine.Installer }> {
  const client = call.client(name);
  if (client?.installer) return { client, installer: await client.installer() };
  const known = call.clients.filter(({ installer }) => installer).map(({ name }) => name);
  throw new UserError(`There is no installer for ${quoted(name)}: choose ${known.join(", ")}, self or all`);
}

async function planOf(call: Call, { client, project, options }: engine.Installation): Promise<engine.Plan> {
  const { installer } = await installerOf(call, client);
  const { tools } = new (await import("../tools.ts")).Toolbox(call.clients);
  const whole = { ...options, tools, env: call.env, home: homeOf(call), stateHome: call.roots.stateHome };
  return await (project && installer.projectPlan ? installer.projectPlan(whole) : installer.plan(whole));
}

function projectOf(call: Call, folder: string | undefined): string {
  if (folder === undefined) return call.repository.worktree;
  const path = resolve(call.cwd, folder);
  return exists(path) ? Deno.realPathSync(path) : path;
}
