import { namesIn, readText, removeFile, writeDurably } from "../platform/files.ts";
import { UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import * as v from "../util/schema.ts";
import { attempt, type Entry, realPath } from "./_disk.ts";
import type { FolderStep, SavedOptions, Step, Target } from "./plan.ts";

/** A step about a file or a link. */
export type EntryStep = Exclude<Step, FolderStep>;

/** What an install did at one path. */
export interface Receipt {
  /** The steps, which all name the same file. Storing them as JSON drops their `ours` functions. */
  steps: EntryStep[];
  /** What would be there without this installation. */
  original?: Entry;
  written?: Entry;
}

/** The record of one installation. */
export interface Manifest {
  version: 1;
  client: string;
  project?: string;
  profile?: string;
  options: SavedOptions;
  /** During an install a path has two receipts, the newer last, since a crash may leave the file matching either. */
  receipts: Receipt[];
  /** The folders that were created for this installation. */
  folders: string[];
}

const entry = v.optional(v.object({ kind: v.picklist(["file", "link"]), text: v.string() }));
const steps = v.pipe(v.array(v.object({ type: v.string(), path: v.string() })), v.nonEmpty());
const schema = v.object({
  version: v.literal(1),
  client: v.string(),
  project: v.optional(v.string()),
  profile: v.optional(v.string()),
  options: v.object({ cwd: v.string(), c2c: v.array(v.string()), withMcp: v.boolean(), global: v.boolean() }),
  receipts: v.array(v.object({ steps, original: entry, written: entry })),
  folders: v.array(v.string()),
});

/** Where an installation's manifest is kept. */
export function manifestPath({ manifests, client, project, profile }: Target): string {
  const place = project ?? profile;
  const digest = place && sha256Hex(realPath(place)).slice(0, 16);
  return `${manifests}/${encodeURIComponent(client)}${digest ? `@${digest}` : ""}.json`;
}

/** The manifests in a folder, by path. */
export function readManifests(folder: string): Map<string, Manifest> {
  const names = attempt("read", folder, () => namesIn(folder)).filter((name) => name.endsWith(".json"));
  return new Map(names.flatMap((name) => {
    const path = `${folder}/${name}`, text = attempt("read", path, () => readText(path));
    return text === undefined ? [] : [[path, parseManifest(text, path)] as const];
  }));
}

function parseManifest(text: string, path: string): Manifest {
  try {
    const manifest: unknown = JSON.parse(text);
    v.assert(schema, manifest);
    return manifest as Manifest;
  } catch (cause) {
    throw new UserError(
      `Cannot read the install record "${path}": it is damaged, or from a newer c2c. ` +
        "Upgrade, or move it away: uninstall then removes only what it can recognise",
      { cause },
    );
  }
}

/**
 * Stores or removes a manifest, skipping a write that would change nothing. Only this user can read the file, since it
 * holds copies of configs, which may contain secrets.
 */
export function saveManifest(path: string, manifest: Manifest | undefined): void {
  attempt("write", path, () => {
    if (!manifest) return removeFile(path);
    const text = JSON.stringify(manifest);
    if (text !== readText(path)) writeDurably(path, new TextEncoder().encode(text), 0o600);
  });
}
