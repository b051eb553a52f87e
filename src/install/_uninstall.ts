import { unlessMissing } from "../errors.ts";
import { namesIn } from "../files.ts";
import { dirname } from "../paths.ts";
import { isTakenOver, rescueBackup } from "./_backup.ts";
import { draftsOf, missingFolders } from "./_disk.ts";
import type { Outcome } from "./_outcome.ts";
import { stripSteps, withoutInstall } from "./_steps.ts";
import { type Site, Survey } from "./_survey.ts";
import type { Plan, Target } from "./plan.ts";

/** Works out what an uninstall does, without writing. */
export function uninstallOutcome(plan: Plan, target: Target): Outcome {
  const survey = new Survey(target), sites = survey.sites;
  if (!survey.manifest) {
    survey.follow(plan);
    for (const site of survey.sites) {
      site.after = survey.shared(site.steps).length > 0 ? site.before : stripSteps(site.before, site.steps);
    }
    return { sites: survey.sites, makeFolders: [], removeFolders: [] };
  }
  // The manifest says what to undo. The plan only helps to recognise entries that the user has since adjusted.
  for (const step of plan.steps) {
    if (typeof step === "function" || step.type === "folder") continue;
    sites.find((site) => site.path === step.path)?.steps.push(step);
  }
  const rescued = sites.flatMap((site) => release(site, survey));
  return {
    sites: [...rescued, ...sites],
    makeFolders: [],
    removeFolders: emptied(survey, rescued),
    during: survey.manifest,
  };
}

/** Gives up a site, unless another installation wants the same there. Returns the backups to write out. */
export function release(site: Site, survey: Survey): Site[] {
  if (site.receipts.some(({ steps }) => survey.shared(steps).length > 0)) {
    site.note = "Left in place: another installation uses it";
    return [];
  }
  if (isTakenOver(site)) {
    site.note = "Left in place: it was changed after c2c was installed";
    return rescueBackup(site);
  }
  // A folder that the user removed stays removed, with all that was in it.
  if (missingFolders(dirname(site.real)).length === 0) {
    site.after = withoutInstall(site.before, site.receipts, site.steps);
  }
  return [];
}

function emptied(survey: Survey, rescued: Site[]): string[] {
  const gone = new Set(survey.sites.flatMap(({ real, after }) => [...draftsOf(real), ...after ? [] : [real]]));
  const kept = [...survey.sites, ...rescued].filter((site) => site.after).map((site) => dirname(site.real));
  kept.push(...survey.others.flatMap((other) => other.folders));
  return survey.manifest!.folders.toSorted().reverse().filter((folder) => {
    if (kept.includes(folder) || !unlessMissing(() => Deno.lstatSync(folder))?.isDirectory) return false;
    if (namesIn(folder).some((name) => !gone.has(`${folder}/${name}`))) return false;
    gone.add(folder);
    return true;
  });
}
