import { readText, removeFile } from "../../platform/files.ts";
import { dirname } from "../../util/paths.ts";
import { encode, quote, toBytes } from "./_bytes.ts";
import type { Checkout } from "./_checkout.ts";
import { contentOf, versionOf } from "./_files.ts";
import type { Git, GitRunner } from "./_git.ts";
import { MARKER_SIZE } from "./_markers.ts";
import { MAX_MERGED_BYTES } from "./limits.ts";

/** A git folder of c2c's own for one worktree. It borrows the user's objects, and has none of their programs. */
export interface ScratchRepository {
  folder: string;
  git: Git;
  /** The commits at which a shallow clone's history is cut off. */
  shallow: string;
  /** Changes with anything outside the worktree that decides what its files hold, or how they merge. */
  version: string;
}

/** Where to make one. */
export interface ScratchPlace {
  root: string;
  folder: string;
  checkout: Checkout;
  runner: GitRunner;
}

const SETTINGS = [
  ...["core.fsync=none", "core.looseCompression=1", "core.splitIndex=false", "core.untrackedCache=false"],
  ...["core.safecrlf=false", "index.skipHash=true", "advice.sparseIndexExpanded=false"],
];

/** Who makes scratch commits, and when. A fixed date gives equal work equal ids, and a late one keeps walks short. */
export const COMMITTER = { name: "c2c", email: "c2c@localhost", date: "4000000000 +0000" };

/** The objects that all scratch repositories of one hash format share. */
export function objectFolder(scratch: string, hashFormat: string): string {
  return `${scratch}/objects-${hashFormat}`;
}

/** Lets the scratch repositories read the objects of these clones, and of no others. */
export function borrowObjects(scratch: string, checkouts: readonly Checkout[]): void {
  for (const [hashFormat, alike] of Map.groupBy(checkouts, ({ hashFormat }) => hashFormat)) {
    const lines = new Set(alike.map(({ commonFolder }) => `${quote(encode(`${commonFolder}/objects`))}\n`));
    const file = `${objectFolder(scratch, hashFormat)}/info/alternates`, text = [...lines].join("");
    if (readText(file) !== text) write(file, text);
  }
}

/** Makes a worktree's scratch repository, or gives `last` if that is up to date. */
export function prepareScratch(place: ScratchPlace, last?: ScratchRepository): ScratchRepository {
  const { root, folder, runner, checkout: { gitFolder, commonFolder, hashFormat, settings, hasFilters } } = place;
  const copies = {
    "info/exclude": `${commonFolder}/info/exclude`,
    "info/attributes": `${commonFolder}/info/attributes`,
    "info/sparse-checkout": `${gitFolder}/info/sparse-checkout`,
    "shallow": `${commonFolder}/shallow`,
  };
  const version = [gitFolder, hashFormat, hasFilters, ...settings, versionOf(Object.values(copies))].join("\0");
  if (version === last?.version) return last;
  for (const [name, source] of Object.entries(copies)) {
    const added = name === "info/attributes" ? `\n* conflict-marker-size=${MARKER_SIZE}\n` : "";
    const text = contentOf(source) + added;
    // Even an empty list makes git treat the clone as shallow, and pass over its commit graph.
    if (text) write(`${folder}/${name}`, text);
    else removeFile(`${folder}/${name}`);
  }
  write(`${folder}/HEAD`, "ref: refs/heads/scratch\n");
  write(`${folder}/config`, `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${hashFormat}\n`);
  Deno.mkdirSync(`${folder}/refs`, { recursive: true });
  const { name, email, date } = COMMITTER;
  const env = {
    GIT_DIR: folder,
    GIT_WORK_TREE: root,
    GIT_OBJECT_DIRECTORY: objectFolder(dirname(folder), hashFormat),
    GIT_ALLOC_LIMIT: String(MAX_MERGED_BYTES),
    ...{ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` },
    ...{ GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email, GIT_COMMITTER_DATE: `@${date}` },
  };
  const git = runner.isolated(root, { settings: [...settings, ...SETTINGS], env });
  return { folder, git, shallow: contentOf(copies.shallow), version };
}

function write(path: string, raw: string): void {
  Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  Deno.writeFileSync(path, toBytes(raw));
}
