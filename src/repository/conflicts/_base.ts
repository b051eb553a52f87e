import { parse, TomlError } from "smol-toml";
import { statOf } from "../../platform/files.ts";
import { isBranchName } from "../../util/names.ts";
import { decode, fields } from "./_bytes.ts";
import { type Checkout, refFiles, suspendedBranch, suspensionFiles } from "./_checkout.ts";
import { contentOf, versionOf } from "./_files.ts";
import type { Git } from "./_git.ts";

/** What one clone's work is to be merged into. */
export interface Base {
  /** There is none where the main worktree is on no branch, or on one without a commit. */
  branch?: { name: string; tip: string };
  /** The tip of origin's default branch, as this clone last saw it. */
  published?: string;
  /** Why the base branch is not known, with what to do about that. */
  problem?: string;
  /** The files that all this was read from, and their version then. */
  sources: string[];
  version: string;
}

type Clone = Pick<Checkout, "commonFolder" | "mainFolder">;

/** Finds a clone's base branch, or gives `last` if nothing that it was read from has changed. */
export async function readBase(clone: Clone, { git, last }: { git: Git; last?: Base }): Promise<Base> {
  const version = last && versionOf(last.sources);
  if (last && version === last.version) return last;
  const base = await ask(clone, git);
  if (version !== undefined && base.sources.join() === last?.sources.join()) return { ...base, version };
  return readBase(clone, { git, last: base });
}

async function ask({ commonFolder, mainFolder }: Clone, git: Git): Promise<Base> {
  const file = `${mainFolder}/c2c.toml`, inClone = `--git-dir=${commonFolder}`;
  const { name: chosen, problem } = configuredBase(file);
  if (problem) return { problem, sources: [file], version: "" };
  const head = chosen ? "" : decode(await git([inClone, "symbolic-ref", "--quiet", "HEAD"], { maxCode: 1 }));
  const name = chosen ?? /^refs\/heads\/(.+)/.exec(head)?.[1] ?? suspendedBranch(commonFolder);
  const own = name ? [`refs/heads/${name}`, ...chosen ? [`refs/remotes/${name}`] : []] : [];
  const origins = ["HEAD", name ?? [], "main", "master"].flat().map((each) => `refs/remotes/origin/${each}`);
  const listing = await git([
    inClone,
    "for-each-ref",
    "--format=%(refname) %(objectname) %(symref)",
    ...own,
    ...origins,
  ]);
  const rows = fields(decode(listing), "\n").map((row) => row.split(" "));
  const tipOf = (refs: string[]): string | undefined =>
    refs.map((ref) => rows.find(([found]) => found === ref)?.[1]).find(Boolean);
  const tip = tipOf(own), targets = rows.flatMap(([, , target]) => target || []);
  const refs = [...new Set([...own, ...origins, ...targets])];
  return {
    branch: name && tip ? { name, tip } : undefined,
    published: tipOf(origins),
    problem: chosen && !tip ? `There is no branch "${chosen}": correct \`base\` in ${file}` : undefined,
    sources: [file, `${commonFolder}/HEAD`, ...suspensionFiles(commonFolder), ...refFiles(commonFolder, refs)],
    version: "",
  };
}

function configuredBase(file: string): { name?: string; problem?: string } {
  if (statOf(file)?.isFile === false) return { problem: `${file} is not a file: remove it` };
  try {
    const { base } = parse(decode(contentOf(file)).replace(/^\ufeff/, ""));
    if (base === undefined) return {};
    if (typeof base === "string" && isBranchName(base)) return { name: base };
    return { problem: `\`base\` in ${file} is not the name of a branch: write it as in base = "main"` };
  } catch (error) {
    if (error instanceof Deno.errors.PermissionDenied) return { problem: `Cannot read ${file}: make it readable` };
    if (!(error instanceof TomlError)) throw error;
    // The parser's message quotes the file, which may be a link to any other.
    return { problem: `${file} is not valid TOML: correct line ${error.line}` };
  }
}
