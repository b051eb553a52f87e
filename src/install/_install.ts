import { UserError } from "../util/errors.ts";
import { dirname, isWithin } from "../util/paths.ts";
import { type Entry, entryPath, missingFolders, realPath } from "./_disk.ts";
import { isCopy, isTakenOver, recordedSteps, takesPrecedence } from "./_files.ts";
import type { EntryStep, Manifest, Receipt } from "./_manifest.ts";
import { type InstallResult, isChanged } from "./_outcome.ts";
import { review } from "./_review.ts";
import { isRulesStep } from "./_rules.ts";
import { isConfigStep, stripSteps, undoSteps, withoutInstall } from "./_steps.ts";
import { type Site, Survey } from "./_survey.ts";
import { release } from "./_uninstall.ts";
import { same, startsWith } from "./_values.ts";
import type { Edit, Installation, Plan } from "./plan.ts";

/** Works out what installing a plan does, without writing. */
export function installOutcome(plan: Plan, installation: Installation): InstallResult {
  const survey = new Survey(installation);
  survey.follow(plan);
  const isAlreadyThere = !survey.manifest && !survey.sites.some(isChanged);
  const receipts: Receipt[] = [];
  for (const site of survey.sites) {
    site.steps.push(...earlierRemovals(site));
    if (site.steps.length === 0) {
      release(site, survey);
      continue;
    }
    for (const old of site.receipts) site.after = undoSteps(site.after, { ...old, steps: dropped(old, site.steps) });
    const [last, ...more] = site.receipts;
    if (last && more.length === 0 && !isChanged(site) && same(last.steps, JSON.parse(JSON.stringify(site.steps)))) {
      receipts.push(last);
      continue;
    }
    const known = [...site.receipts, ...survey.shared(site.steps)];
    // If everything is in place but unrecorded, the manifest was lost, so the entries found are c2c's own.
    const original = isAlreadyThere && known.length === 0
      ? stripSteps(site.before, site.steps)
      : withoutInstall(site.before, known, site.steps);
    receipts.push({ steps: site.steps, original, written: site.after });
    if (isOurCopy(site, original)) receipts.at(-1)!.original = known.at(-1)?.original;
    else if (isTakenOver(site.before, site.receipts) && !site.steps.some((s) => isRulesStep(s) || isConfigStep(s))) {
      site.displaced = site.receipts.at(-1)!.original;
    }
  }
  review(survey, { isInstall: true });

  const needed = [
    ...survey.folders.map(({ path, mode }) => ({ path: checkedFolder(path), mode })),
    ...survey.sites.filter((site) => site.after).map((site) => ({ path: dirname(site.real), mode: undefined })),
  ];
  const made = [...new Set(needed.flatMap(({ path }) => missingFolders(path)))];
  const inherited = survey.others.flatMap((other) => other.folders)
    .filter((folder) => needed.some(({ path }) => isWithin(path, folder)));
  const { cwd, c2c, withMcp, global, alias, brokerRoot, gateway } = installation.options;
  const manifest: Manifest = {
    version: 1,
    client: installation.client,
    project: installation.project,
    profile: installation.profile,
    options: { cwd, c2c, withMcp, global, alias, brokerRoot, gateway },
    receipts,
    folders: [...new Set([...survey.manifest?.folders ?? [], ...inherited, ...made])],
  };
  return {
    sites: survey.sites,
    makeFolders: made.map((path) => ({ path, mode: needed.find((folder) => folder.path === path)?.mode })),
    removeFolders: [],
    during: { ...manifest, receipts: [...new Set([...survey.manifest?.receipts ?? [], ...receipts])] },
    manifest,
  };
}

/** Whether a file that is being replaced came from some c2c, so that uninstall is not to bring it back. */
function isOurCopy({ path, real, steps, receipts }: Site, original: Entry | undefined): boolean {
  // The target of a link is someone's own file, whatever it holds.
  if (!original || real !== entryPath(path) || steps.some((step) => isRulesStep(step) || isConfigStep(step))) {
    return false;
  }
  const known = [...steps, ...recordedSteps(receipts)];
  return isCopy(original, known) && !takesPrecedence(original, known);
}

function checkedFolder(path: string): string {
  const real = realPath(path);
  if (missingFolders(real).length > 0 || Deno.statSync(real).isDirectory) return real;
  throw new UserError(`Cannot make the folder "${path}": a file is there. Move it away, then run the command again`);
}

// A plan may ask for a removal only while the stale entry exists. Earlier removals are carried over, so that a later
// plan that omits one does not restore the entry.
function earlierRemovals({ receipts, steps }: Site): EntryStep[] {
  const ours = (): boolean => false;
  return (receipts.at(-1)?.steps ?? []).flatMap((step): EntryStep[] => {
    if (step.type === "absent") return steps.length > 0 ? [] : [{ ...step, ours }];
    if (!isConfigStep(step)) return [];
    const edits = step.edits.filter((edit) => edit.type === "unset" && !isCovered(edit, steps));
    return edits.length > 0 ? [{ ...step, edits }] : [];
  });
}

/** The parts of an earlier install that `steps` no longer ask for. */
function dropped(old: Receipt, steps: EntryStep[]): EntryStep[] {
  const markers = steps.flatMap((step) => step.type === "block" ? [step, ...step.formerly ?? []] : []);
  return old.steps.flatMap((step): EntryStep[] => {
    if (step.type === "block") return markers.some(({ begin }) => begin === step.begin) ? [] : [step];
    const edits = isConfigStep(step) ? step.edits.filter((edit) => !isCovered(edit, steps)) : [];
    return isConfigStep(step) && edits.length > 0 ? [{ ...step, edits }] : [];
  });
}

function isCovered(edit: Edit, steps: EntryStep[]): boolean {
  const edits = steps.filter(isConfigStep).flatMap((step) => step.edits);
  return edits.some(({ at }) => startsWith(at, edit.at) || startsWith(edit.at, at));
}
