import { backupFolder } from "../../install/mod.ts";
import { applySteps, installedCommand, ownFolder, programSteps, removalSteps } from "../../install/program.ts";
import { isProgram, isThisProgram, programsOnPath } from "../../platform/programs.ts";
import { selfCommand } from "../../platform/self.ts";
import { unlessMissing, UserError } from "../../util/errors.ts";
import { isWithin, resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";
import { clientsOnThisMachine, homeOf, installationsOf, manifestsOf } from "./installations.ts";
import { type ProcessRow, stopProcesses } from "./_uninstall_processes.ts";
import { install, uninstall } from "./install.ts";
import { type InstallReport, reportOf } from "./install_report.ts";

/** What came of several installs or uninstalls. A failure in one does not stop the others. */
export interface CombinedReport {
  ok: boolean;
  dry_run: boolean;
  components: (InstallReport | { ok: false; client: string; error: string })[];
  /** Only for an uninstall. */
  processes?: ProcessRow[];
  notes: string[];
}

const STARTED_BY_HAND = "If you run a dashboard, a relay or a mission receiver in a terminal, Ctrl-C there ends it.";

const PROGRAM_FIELDS = {
  dry_run: flag("Only show what would change"),
  dest: optionalText("The folder of the program, in place of ~/.local/bin"),
};

/** Copies the running c2c to where shells find it. */
export const installSelf = operation({
  name: "install_self",
  description: "Copy this c2c into a folder on the PATH.",
  input: v.object(PROGRAM_FIELDS),
  run(call, { dry_run, dest }): InstallReport {
    const folder = destinationOf(call, dest), steps = programSteps(folder, backupsOf(call));
    if (!dry_run) applySteps(steps);
    const isOnPath = call.env("PATH")?.split(":").some((entry) => resolve("/", entry) === folder);
    const [first = `${folder}/c2c`] = programsOnPath("c2c", call.env);
    const notes = !isOnPath
      ? [`${folder} is not on your PATH: add it in your shell's profile.`]
      : first === `${folder}/c2c`
      ? []
      : [`${first} comes first on your PATH: remove it, or put ${folder} before it.`];
    return reportOf(steps, { client: "self", dry_run, notes });
  },
});

/** Removes the copy that {@link installSelf} made. */
export const uninstallSelf = operation({
  name: "uninstall_self",
  description: "Remove the installed c2c program. Mail is kept.",
  input: v.object(PROGRAM_FIELDS),
  async run(call, { dry_run, dest }): Promise<InstallReport> {
    const folder = destinationOf(call, dest ?? ownFolder()), steps = removalSteps(folder, backupsOf(call));
    const installations = installationsOf(call).map(({ options }) => options);
    // Removing a spare copy must not stop the processes of the copy that the clients call.
    const isAnotherInUse = installations.some(({ c2c: [program = ""] }) =>
      isProgram(program) && !isIn(program, folder)
    );
    const brokerRoots = installations.map(({ brokerRoot }) => brokerRoot);
    const isLast = steps.length > 0 && !isAnotherInUse;
    const processes = isLast ? await stopProcesses(call, { dryRun: dry_run, brokerRoots }) : [];
    if (!dry_run) applySteps(steps);
    const notes = isLast && installations.length > 0
      ? ["Clients are still set up to call c2c: install it again, or remove their parts with `c2c uninstall all`."]
      : [];
    return reportOf(steps, {
      client: "self",
      dry_run,
      notes: [...notes, ...isLast ? [STARTED_BY_HAND] : []],
      processes,
    });
  },
});

/** Installs the program, the clients on this machine, or both. */
export const installAll = operation({
  name: "install_all",
  description: "Install c2c itself, and set up each client on this machine for all projects.",
  input: v.object({
    ...PROGRAM_FIELDS,
    with_clients: flag("Also set up the clients"),
    with_mcp: flag("Also give them c2c's MCP server"),
    self_if_needed: flag("Copy the program only if shells would not find this one"),
  }),
  async run(call, { dry_run, dest, with_clients, with_mcp, self_if_needed }): Promise<CombinedReport> {
    const isFound = selfCommand().length > 1 || isThisProgram(programsOnPath("c2c", call.env)[0]);
    const withSelf = !self_if_needed || dest !== undefined || !isFound;
    const components: CombinedReport["components"] = withSelf ? [perform(call, installSelf, { dry_run, dest })] : [];
    const c2c = withSelf ? installedCommand(destinationOf(call, dest)) : selfCommand();
    const clients = with_clients ? clientsOnThisMachine(call) : [];
    for (const { name: client } of clients) {
      components.push(await tried(client, perform(call, install, { client, dry_run, with_mcp, global: true, c2c })));
    }
    const known = call.clients.filter(({ installer }) => installer).map(({ name }) => name).join(", ");
    const remark = with_clients
      ? `Found none of ${known} on this machine. \`c2c install CLIENT\` sets one up all the same.`
      : "No client was touched: `c2c install` sets up those on this machine.";
    return { ok: components.every(({ ok }) => ok), dry_run, components, notes: clients.length > 0 ? [] : [remark] };
  },
});

/** Takes back every recorded installation, and then the program. */
export const uninstallAll = operation({
  name: "uninstall_all",
  description: "Remove c2c from every client, and then the program. Mail is kept.",
  input: v.object(PROGRAM_FIELDS),
  async run(call, { dry_run, dest }): Promise<CombinedReport> {
    const components: CombinedReport["components"] = [];
    const installations = installationsOf(call), brokerRoots = installations.map(({ options }) => options.brokerRoot);
    for (const client of new Set(installations.map(({ client }) => client))) {
      components.push(await tried(client, perform(call, uninstall, { client, dry_run, everywhere: true })));
    }
    const ok = components.every(({ ok }) => ok);
    const processes = await stopProcesses(call, { dryRun: dry_run, brokerRoots });
    // A client that could not be cleared still calls the program, and the next attempt needs it too.
    if (ok) {
      const steps = removalSteps(destinationOf(call, dest ?? ownFolder()), backupsOf(call));
      if (!dry_run) applySteps(steps);
      components.push(reportOf(steps, { client: "self", dry_run, notes: [] }));
    }
    return { ok, dry_run, components, processes, notes: [STARTED_BY_HAND, `Mail is kept in ${call.roots.stateHome}.`] };
  },
});

function backupsOf(call: Call): string {
  return backupFolder(manifestsOf(call));
}

function isIn(program: string, folder: string): boolean {
  return isWithin(Deno.realPathSync(program), unlessMissing(() => Deno.realPathSync(folder)) ?? folder);
}

function destinationOf(call: Call, dest: string | undefined): string {
  return resolve(call.cwd, dest ?? `${homeOf(call)}/.local/bin`);
}

function tried(client: string, report: Promise<InstallReport>): Promise<CombinedReport["components"][number]> {
  return report.catch((error) => {
    if (!(error instanceof UserError)) throw error;
    return { ok: false, client, error: error.message };
  });
}
