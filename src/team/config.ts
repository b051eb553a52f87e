// Reads `c2c.toml`.
import { parse, TomlError } from "smol-toml";
import { readText, statOf } from "../platform/files.ts";
import { SYSTEM } from "../store/messages.ts";
import { HUMAN } from "../store/peers.ts";
import { UserError } from "../util/errors.ts";
import { isBranchName, isFileNameSafe, quoted, sameAlias } from "../util/names.ts";
import { nearest } from "../util/nearest.ts";
import * as v from "../util/schema.ts";

/** One place in the team. */
export interface Member {
  alias: string;
  client: string;
  model?: string;
  /** Options for the client itself. */
  args: string[];
  /** A word that `todo add --for` can name. */
  role?: string;
  prompt?: string;
  /** The branch of its own worktree. One that has none works in the main worktree. */
  branch?: string;
  /** It edits the files of its folder without asking. */
  edits: boolean;
  /** It is given the to-dos that are for nobody in particular. */
  todos: boolean;
}

/** The commands that c2c runs outside every sandbox. */
export interface Commands {
  /** Readies a new worktree. */
  setup?: string;
  /** Must succeed on the result of a merge. */
  check?: string;
}

/** What `c2c.toml` says, with its defaults. */
export interface TeamConfig extends Commands {
  base?: string;
  merge: "manual" | "auto";
  members: Member[];
}

/** The file's name, at the root of the main worktree. */
export const CONFIG_NAME = "c2c.toml";

type KeyPath = readonly (string | number)[];

/** Something in the file that cannot be used. */
class Mistake extends Error {
  constructor(readonly at: KeyPath, message: string) {
    super(message);
  }
}

const MAX_FILE_BYTES = 256 * 1024;
const MAX_TEXT_BYTES = 32 * 1024;
const MAX_MEMBERS = 32;
const MAX_NAME_LENGTH = 64;

const text = (example: string): v.GenericSchema<string> =>
  v.pipe(
    v.string(`must be text in quotes, such as ${example}`),
    v.check((value) => value.trim() !== "", "is empty: fill it in, or remove the line"),
    v.excludes("\0", "holds a NUL character: remove that"),
    v.maxBytes(MAX_TEXT_BYTES, `is longer than ${MAX_TEXT_BYTES / 1024} KiB: put the rest in a file that it names`),
  );
const name = (example: string): v.GenericSchema<string> =>
  v.pipe(
    text(example),
    v.check(
      (value) =>
        isFileNameSafe(value) && /^\w/.test(value) && !/\.\.|\.$|\.lock$/.test(value) &&
        value.length <= MAX_NAME_LENGTH,
      `must be one word of up to ${MAX_NAME_LENGTH} letters, digits or ._- such as ${example}`,
    ),
  );
const branch = v.pipe(text('"main"'), v.check(isBranchName, 'is not the name of a branch, such as "main"'));
const yesOrNo = v.optional(v.boolean("must be true or false, without quotes"));

const MEMBER = v.strictObject({
  alias: name('"reviewer"'),
  client: text('"codex"'),
  model: v.optional(text('"opus"')),
  args: v.optional(
    v.array(
      v.pipe(
        v.string('must hold text in quotes, such as ["--verbose"]'),
        v.excludes("\0", "holds a NUL character: remove that"),
      ),
      'must be a list, such as ["--verbose"]',
    ),
    [],
  ),
  role: v.optional(name('"builder"')),
  prompt: v.optional(text('"You review what the others write"')),
  worktree: yesOrNo,
  branch: v.optional(branch),
  edits: yesOrNo,
  todos: yesOrNo,
}, "must be tables, each under a line [[members]]");

const FILE = v.strictObject({
  base: v.optional(branch),
  setup: v.optional(text('"npm ci"')),
  check: v.optional(text('"npm test"')),
  merge: v.optional(v.picklist(["manual", "auto"], 'must be "manual" or "auto"'), "manual"),
  members: v.optional(
    v.pipe(
      v.array(MEMBER, "must be tables, each under a line [[members]]"),
      v.maxLength(MAX_MEMBERS, `has more than ${MAX_MEMBERS} entries, which is the limit`),
    ),
    [],
  ),
});

/** Reads a repository's file, if it has one. `clients` are those that can be started. A mistake names its line. */
export async function readConfig(root: string, clients: readonly string[]): Promise<TeamConfig | undefined> {
  const path = `${root}/${CONFIG_NAME}`, entry = statOf(path);
  if (!entry) return undefined;
  if (!entry.isFile) throw new UserError(`${path} is not a file: remove it, and run \`c2c team init\``);
  if (entry.size > MAX_FILE_BYTES) {
    throw new UserError(`${path} is larger than ${MAX_FILE_BYTES / 1024} KiB: shorten it`);
  }
  const source = readText(path)!.replaceAll("\r\n", "\n");
  try {
    return configFrom(parse(source), clients);
  } catch (error) {
    // The parser's message goes on to quote the file, which may be a link to any other.
    if (error instanceof TomlError) throw new UserError(`${path}:${error.line}: ${error.message.split("\n")[0]}`);
    if (!(error instanceof Mistake)) throw error;
    const { lineOf } = await import("../install/toml_lines.ts");
    throw new UserError(`${path}:${lineOf(source, error.at)}: ${error.message}`);
  }
}

function configFrom(document: unknown, clients: readonly string[]): TeamConfig {
  const parsed = v.safeParse(FILE, document);
  // A key that is misspelt is also a key that is missing, and the first is the better thing to say.
  if (!parsed.success) throw mistakeFrom(parsed.issues.find(isUnknownKey) ?? parsed.issues[0]);
  const members: Member[] = [];
  for (const [index, { worktree = true, ...given }] of parsed.output.members.entries()) {
    const { alias, client, edits = worktree, todos = worktree } = given;
    const branch = worktree ? given.branch ?? `c2c/${alias}` : undefined;
    const refuse = (key: string, message: string): never => {
      throw new Mistake(["members", index, key], message);
    };
    if ([HUMAN, SYSTEM, "all"].some((reserved) => sameAlias(reserved, alias))) {
      refuse("alias", `the alias ${quoted(alias)} is reserved: choose another`);
    }
    if (members.some((other) => sameAlias(other.alias, alias))) {
      refuse("alias", `two members have the alias ${quoted(alias)}: give each its own`);
    }
    if (!clients.includes(client)) refuse("client", `cannot start ${quoted(client)}: choose ${clients.join(", ")}`);
    if (!worktree && given.branch) refuse("branch", "a branch needs a worktree: remove this, or `worktree = false`");
    if (
      branch &&
      [parsed.output.base, ...members.map((other) => other.branch)].some((used) => used && sameAlias(used, branch))
    ) {
      refuse("branch", `the branch ${branch} is the base, or another member's: give each its own`);
    }
    members.push({ ...given, branch, edits, todos });
  }
  return { ...parsed.output, members };
}

function isUnknownKey(issue: v.BaseIssue<unknown>): boolean {
  return issue.type === "strict_object" && issue.expected === "never";
}

function mistakeFrom(issue: v.BaseIssue<unknown>): Mistake {
  const at = (issue.path ?? []).map(({ key }) => key as string | number);
  const key = String(at.findLast((part) => typeof part === "string"));
  if (isUnknownKey(issue)) {
    const [fileKeys, memberKeys] = [Object.keys(FILE.entries), Object.keys(MEMBER.entries)];
    const known = at.length > 1 ? memberKeys : fileKeys, [likely] = nearest(key, known);
    const advice = at.length > 1 && fileKeys.includes(key)
      ? "move it above the first [[members]]"
      : at.length === 1 && memberKeys.includes(key)
      ? "put it under a line [[members]]"
      : likely
      ? `did you mean ${likely}?`
      : `choose ${known.join(", ")}`;
    return new Mistake(at, `there is no setting ${quoted(key)} here: ${advice}`);
  }
  const isMissing = issue.type === "strict_object" && issue.input === undefined;
  return new Mistake(
    at,
    isMissing ? `this member has no ${key}: add a line ${key} = "…"` : `\`${key}\` ${issue.message}`,
  );
}
