import { makePrivateFolder, readText } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { Config } from "./_config.ts";
import { attempt, readEntry, realPath, writeEntry } from "./_disk.ts";
import { installOutcome } from "./_install.ts";
import { manifestPath } from "./_manifest.ts";
import { carryOut, changesOf, type InstallResult, refuseReadOnly } from "./_outcome.ts";
import { uninstallOutcome } from "./_uninstall.ts";
import type { Change, ConfigStep, Installation, Plan, Target } from "./plan.ts";

export { backupFolder } from "./_backup.ts";
export { renderDiff } from "./diff.ts";
export { listInstallations } from "./installations.ts";
export type * from "./plan.ts";

/** What {@link install} would do. Any change that is not "unchanged" is drift. Writes nothing. */
export function previewInstall(plan: Plan, installation: Installation): Change[] {
  return preview(installOutcome(plan, installation));
}

/** Applies a plan and records it. A problem with any of its files is refused before one of them is written. */
export function install(plan: Plan, installation: Installation): Change[] {
  return perform(installation, () => installOutcome(plan, installation));
}

/** What {@link uninstall} would do. Writes nothing. */
export function previewUninstall(plan: Plan, target: Target): Change[] {
  return preview(uninstallOutcome(plan, target));
}

/** Takes back what the manifest records or, if there is none, what the plan recognises. */
export function uninstall(plan: Plan, target: Target): Change[] {
  return perform(target, () => uninstallOutcome(plan, target));
}

/** The content of a config that c2c only reads; `{}` if it is missing or empty. */
export function readConfig(path: string, type: ConfigStep["type"]): Record<string, unknown> {
  return new Config(attempt("read", path, () => readText(path)) ?? "", { path, type }).get([]) as Record<
    string,
    unknown
  >;
}

/**
 * Like {@link readConfig}, but also gives `{}` for a config that cannot be read or parsed. The client that owns such a
 * config ignores it or reports it.
 */
export function settingsIn(path: string, type: ConfigStep["type"]): Record<string, unknown> {
  try {
    return readConfig(path, type);
  } catch (error) {
    if (error instanceof UserError) return {};
    throw error;
  }
}

/** Sets one value in a config, and leaves the rest of it as it is. No installation records that. */
export function setInConfig(
  file: Pick<ConfigStep, "type" | "path">,
  { at, value }: { at: string[]; value: unknown },
): void {
  const path = realPath(file.path), old = readEntry(path), config = new Config(old?.text ?? "", file);
  config.expect(at.slice(0, -1), "an object");
  config.set(at, value);
  writeEntry(path, { kind: "file", text: config.text, mode: old?.mode ?? 0o600 });
}

function preview(outcome: InstallResult): Change[] {
  refuseReadOnly(outcome);
  return changesOf(outcome);
}

function perform(target: Target, workOut: () => InstallResult): Change[] {
  // One lock for all installations, since they may share files. It is on the folder, so that taking it writes nothing.
  using lock = attempt("open", target.manifests, () => {
    makePrivateFolder(target.manifests);
    return Deno.openSync(target.manifests);
  });
  attempt("lock", target.manifests, () => lock.lockSync(true));
  const outcome = workOut();
  carryOut(outcome, manifestPath(target));
  return changesOf(outcome);
}
