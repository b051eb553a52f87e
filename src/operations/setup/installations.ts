import type { KnownClient } from "../../client_api/client.ts";
import { listInstallations } from "../../install/installations.ts";
import type { Installation, Target } from "../../install/plan.ts";
import { exists } from "../../platform/files.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { UserError } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import type { Call } from "../operation.ts";

/** The person's home, below which the clients keep their settings. */
export function homeOf({ env }: Call): string {
  const home = env("HOME");
  if (!home) throw new UserError("Cannot find the clients' settings: set HOME");
  return home;
}

/** Names a client's installation in a project or, without a project, in the profile that the environment selects. */
export function targetOf(call: Call, client: KnownClient, project?: string): Target {
  const { env, cwd } = call;
  const folder = client.folder?.(env), usual = client.folder?.((name) => name === "HOME" ? env(name) : undefined);
  const isMoved = folder !== undefined && resolve(cwd, folder) !== resolve(cwd, usual!);
  const profile = isMoved && !project ? resolve(cwd, folder) : undefined;
  return { manifests: manifestsOf(call), client: client.name, project, profile };
}

/** Every installation that c2c has recorded. */
export function installationsOf(call: Call): Installation[] {
  return listInstallations(manifestsOf(call)).filter(({ client }) => call.client(client));
}

/** The recorded installation that a target names. */
export function installationAt(call: Call, { client, project, profile }: Target): Installation | undefined {
  return installationsOf(call).find((one) =>
    one.client === client && one.project === project && one.profile === profile
  );
}

/** Whether an installation is in another profile of its client than the environment selects. */
export function isInOtherProfile(call: Call, { client, project, profile }: Installation): boolean {
  return profile !== targetOf(call, call.client(client)!, project).profile;
}

/** Whether a client that is started here would find c2c installed. */
export function isInstalledHere(call: Call, client: KnownClient): boolean {
  return [undefined, call.repository.worktree].some((project) => installationAt(call, targetOf(call, client, project)));
}

/** An installation in words for people. */
export function placeOf(call: Call, { client, project, profile }: Target): string {
  const folder = project ?? profile;
  return `${call.client(client)!.title}${folder ? ` in ${folder}` : ""}`;
}

/** The clients that c2c can be installed into, and that have a program or a folder on this machine. */
export function clientsOnThisMachine({ clients, env, cwd }: Call): KnownClient[] {
  return clients.filter(({ installer, name, folder }) =>
    installer && (programsOnPath(name, env).length > 0 || (folder && exists(resolve(cwd, folder(env)))))
  );
}

/** The folder of install records. */
export function manifestsOf({ roots }: Call): string {
  return `${roots.stateHome}/installs`;
}
