import { namesIn } from "../platform/files.ts";
import { unlessMissing } from "../util/errors.ts";
import { dirname } from "../util/paths.ts";
import { draftsOf, entryPath, missingFolders } from "./_disk.ts";
import { isCopy, isTakenOver, recordedSteps, takesPrecedence } from "./_files.ts";
import type { InstallResult } from "./_outcome.ts";
import { review } from "./_review.ts";
import { isRulesStep } from "./_rules.ts";
import { applyStep, isConfigStep, isKept, stripSteps, withoutInstall } from "./_steps.ts";
import { type Site, Survey } from "./_survey.ts";
import type { Plan, Target } from "./plan.ts";

/** Works out what an uninstall does, without writing. */
export function uninstallOutcome(plan: Plan, target: Target): InstallResult {
  const survey = new Survey(target), sites = survey.sites;
  if (!survey.manifest) {
    survey.follow(plan);
    for (const site of survey.sites) {
      site.after = survey.shared(site.steps).length > 0 ? site.before : stripSteps(site.before, site.steps);
    }
    finish(plan, survey, target);
    return { sites: survey.sites, makeFolders: [], removeFolders: [] };
  }
  // The manifest says what to undo. The plan only helps to recognise entries that the user has since adjusted.
  for (const step of plan.steps) {
    if (typeof step === "function" || step.type === "folder") continue;
    sites.find((site) => site.path === step.path)?.steps.push(step);
  }
  for (const site of sites) release(site, survey);
  finish(plan, survey, target);
  return { sites: survey.sites, makeFolders: [], removeFolders: emptied(survey), during: survey.manifest };
}

function finish(plan: Plan, survey: Survey, target: Target): void {
  for (const step of plan.afterUninstall?.({ before: new Survey(target), after: survey }) ?? []) {
    const site = survey.siteOf(step);
    site.after = applyStep(site.after, step, []);
  }
  review(survey, { isInstall: false });
}

/** Undoes this installation's changes at one path, unless another installation needs the same content there. */
export function release(site: Site, survey: Survey): void {
  const { before, steps, receipts } = site, original = receipts.at(-1)?.original;
  if (receipts.some(({ steps }) => survey.shared(steps).length > 0)) {
    site.note = "Kept: another installation uses it";
  } else if (steps.some((step) => step.type === "file" && isKept(step))) {
    site.displaced = original?.text === before?.text ? undefined : original;
  } else if (isTakenOver(before, receipts) && !steps.some((step) => isRulesStep(step) || isConfigStep(step))) {
    // An edited part of a plugin must go with the rest, or its client would fail to load it at every start.
    const known = [...steps, ...recordedSteps(receipts)];
    const isOurs = site.real === entryPath(site.path) && isCopy(before!, known) && !takesPrecedence(before!, known);
    if (isOurs) site.after = original;
    else Object.assign(site, { displaced: original, note: "Kept: you changed it after c2c was installed" });
  } else if (missingFolders(dirname(site.real)).length === 0) {
    // A folder that the user removed stays removed, with all that was in it.
    site.after = withoutInstall(before, receipts, steps);
  }
}

function emptied(survey: Survey): string[] {
  const gone = new Set(survey.sites.flatMap(({ real, after }) => [...draftsOf(real), ...after ? [] : [real]]));
  const kept = survey.sites.filter((site) => site.after).map((site) => dirname(site.real));
  kept.push(...survey.others.flatMap((other) => other.folders));
  return survey.manifest!.folders.toSorted().reverse().filter((folder) => {
    if (kept.includes(folder) || !unlessMissing(() => Deno.lstatSync(folder))?.isDirectory) return false;
    if (namesIn(folder).some((name) => !gone.has(`${folder}/${name}`))) return false;
    gone.add(folder);
    return true;
  });
}
