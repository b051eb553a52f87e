import { type Backup, backupFolder } from "./_backup.ts";
import { Config } from "./_config.ts";
import { type Entry, entryPath, readEntry, realPath } from "./_disk.ts";
import { type EntryStep, type Manifest, manifestPath, readManifests, type Receipt } from "./_manifest.ts";
import { applyStep } from "./_steps.ts";
import { withoutBom } from "./_text.ts";
import { same } from "./_values.ts";
import type { FolderStep, Plan, Planned, Target } from "./plan.ts";

/** One path that a plan or a manifest names. */
export interface Site {
  /** As the plan spells it. */
  path: string;
  /** With links resolved, once, for reading and writing alike. */
  real: string;
  before?: Entry;
  after?: Entry;
  steps: EntryStep[];
  receipts: Receipt[];
  /**
   * The file that an earlier install replaced, if it must be backed up because it can be neither restored nor kept in
   * the manifest.
   */
  displaced?: Entry;
  backups?: Backup[];
  isKept?: boolean;
  note?: string;
}

/** The files of one installation, read once and then changed in memory. */
export class Survey implements Planned {
  readonly manifest?: Manifest;
  /** The other installations, which may share files and folders with this one. */
  readonly others: Manifest[];
  /** The folder of backups. */
  readonly backups: string;
  readonly folders: FolderStep[] = [];
  readonly #sites = new Map<string, Site>();

  constructor(target: Target) {
    const manifests = readManifests(target.manifests);
    this.backups = backupFolder(target.manifests);
    this.manifest = manifests.get(manifestPath(target));
    this.others = [...manifests.values()].filter((other) => other !== this.manifest);
    for (const receipt of this.manifest?.receipts ?? []) this.siteOf(receipt.steps[0]!).receipts.push(receipt);
  }

  get sites(): Site[] {
    return [...this.#sites.values()];
  }

  siteOf(step: Pick<EntryStep, "type" | "path">): Site {
    const real = locate(step);
    if (!this.#sites.has(real)) {
      const before = readEntry(real);
      this.#sites.set(real, { path: step.path, real, before, after: before, steps: [], receipts: [] });
    }
    return this.#sites.get(real)!;
  }

  /** Applies a plan's steps in memory. */
  follow(plan: Plan): void {
    for (const next of plan.steps) {
      for (const step of typeof next === "function" ? next(this) : [next]) {
        if (step.type === "folder") {
          this.folders.push(step);
          continue;
        }
        const site = this.siteOf(step);
        site.steps.push(step);
        site.after = applyStep(site.after, step, site.receipts);
      }
    }
  }

  /** The receipts of other installations that have exactly these steps, though they may reach the file by a link. */
  shared(steps: EntryStep[]): Receipt[] {
    const withoutPaths = (list: EntryStep[]): unknown =>
      JSON.parse(JSON.stringify(list.map((step) => ({ ...step, path: undefined }))));
    const wanted = withoutPaths(steps);
    return this.others.flatMap((other) => other.receipts)
      .filter((receipt) =>
        same(withoutPaths(receipt.steps), wanted) && locate(receipt.steps[0]!) === locate(steps[0]!)
      );
  }

  readonly read: Planned["read"] = (path) => {
    const real = realPath(path), site = this.#sites.get(real);
    const entry = site ? site.after : readEntry(real);
    return entry && withoutBom(entry.text);
  };

  readonly parse: Planned["parse"] = (path, type) =>
    new Config(this.read(path) ?? "", { path, type }).get([]) as Record<string, unknown>;
}

function locate({ type, path }: Pick<EntryStep, "type" | "path">): string {
  return type === "link" || type === "absent" ? entryPath(path) : realPath(path);
}
