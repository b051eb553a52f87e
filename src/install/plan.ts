import type { Env } from "../platform/env.ts";
import type { Tool } from "./tool.ts";

/** What a client supplies so that c2c can be installed into it. */
export interface Installer {
  /** It installs into the project around the caller, unless `global` is asked for. */
  isPerProject?: boolean;
  /** Its client has a chat gateway, so `gateway` means something. */
  hasGateway?: boolean;
  plan(options: InstallOptions): Plan | Promise<Plan>;
  /** For an installer that is not per project: what `withMcp` puts in the project at `cwd`, unless `global` is set. */
  projectPlan?(options: InstallOptions): Plan | Promise<Plan>;
}

/** Everything that a plan may depend on. */
export interface InstallOptions {
  env: Env;
  home: string;
  cwd: string;
  /** c2c's own state folder. */
  stateHome: string;
  /** The absolute command that starts c2c. */
  c2c: string[];
  /** What c2c's MCP server and plugins offer. */
  tools: readonly Tool[];
  withMcp: boolean;
  global: boolean;
  alias?: string;
  brokerRoot?: string;
  /** Mail may start turns in the client's chat gateway. */
  gateway?: boolean;
}

/** The whole wanted state: what an earlier install added and this plan no longer names is taken out. */
export interface Plan {
  steps: (Step | DerivedStep)[];
  /** Repairs the user's own entries, where removing c2c's entries from among them would break them. */
  afterUninstall?(files: { before: Planned; after: Planned }): ConfigStep[];
  /** What to tell the person afterwards. */
  notes: string[];
}

/** Steps that depend on what the earlier ones leave. */
export type DerivedStep = (planned: Planned) => Step[];

/** The files as they will be once the earlier steps are applied. */
export interface Planned {
  /** A file's text without a byte order mark, or `undefined` if there will be no such file. */
  read(path: string): string | undefined;
  /** A config's parsed content; `{}` if it is missing or empty. */
  parse(path: string, format: ConfigStep["type"]): Record<string, unknown>;
}

/** What is wanted at one absolute path. Several config or block steps may name the same file. */
export type Step = FileStep | ConfigStep | BlockStep | FolderStep | LinkStep | AbsentStep;

/**
 * A whole file that c2c writes. Unless `role` or `ruleStart` says otherwise, c2c cannot work without it, so whatever is
 * there is backed up and replaced. If that was the user's own, uninstall puts it back.
 */
export interface FileStep {
  type: "file";
  path: string;
  text: string;
  /** By default an existing file keeps its mode, and a new one gets 0644. */
  mode?: number;
  /** Recognises a file that upstream or any version of c2c wrote, edited or not. */
  ours?: (text: string) => boolean;
  /**
   * When an existing file is kept instead of this one. For `advice`, a file that the user wrote is kept. For `guard`,
   * any file that `ours` does not recognise is kept, even an edited copy of c2c's.
   */
  role?: "advice" | "guard";
  /** Marks a file of rules, in which the user's rules stay beside c2c's. The pattern matches a rule's first line. */
  ruleStart?: string;
  /** Uninstall leaves it, and gives this reason. */
  keptBecause?: string;
}

/** Edits to a config that the user owns. JSON may have comments and trailing commas. One edit for each key path. */
export interface ConfigStep {
  type: "json" | "toml" | "yaml";
  path: string;
  edits: Edit[];
}

/** A block between two marker lines in a user's text file. Lines that the user adds inside are moved below it. */
export interface BlockStep {
  type: "block";
  path: string;
  begin: string;
  end: string;
  /** What goes between the markers. */
  text: string;
  /** Other markers, whose block this one replaces. */
  formerly?: { begin: string; end: string }[];
  /** Set if the user has taken the block over, so install and uninstall leave it. Uninstall gives this reason. */
  keptBecause?: string;
}

/** A folder that must exist. A file's parent folders are created anyway, and need no such step. */
export interface FolderStep {
  type: "folder";
  path: string;
  mode?: number;
}

/** A symbolic link. A link or text file in its place is restored on uninstall. */
export interface LinkStep {
  type: "link";
  path: string;
  target: string;
}

/** A stale text file to remove, if `ours` recognises it. Uninstall puts it back. */
export interface AbsentStep {
  type: "absent";
  path: string;
  ours: (text: string) => boolean;
}

/** A value that can be written into a config. TOML has no null, and in YAML it stands for no value. */
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/**
 * Recognises what upstream or any version of c2c wrote. It is given whatever the user's file holds.
 * Without a manifest, uninstall removes only what this recognises.
 */
export type Recogniser = (value: unknown) => boolean;

/** One change to a config. Missing objects above `at` are made. */
export type Edit = SetEdit | ItemsEdit | UnsetEdit;

/** Sets a value. What the user changes in it afterwards stays, key by key. */
export interface SetEdit {
  type: "set";
  at: string[];
  value: Json;
  /** Leaves an existing value alone, unless `ours` recognises it. */
  ifAbsent?: boolean;
  /** It grants something, so it is not put back once the user has removed it. */
  isPermission?: boolean;
  /** The value is computed from other entries, so any existing value is overwritten. */
  isDerived?: boolean;
  ours?: Recogniser;
  /**
   * Picks the part that c2c wrote out of a value that `ours` recognises. `recorded` is the manifest's value, if any. By
   * default the whole value counts as c2c's.
   */
  ownPart?: (value: unknown, recorded: unknown) => unknown;
}

/**
 * Ensures that an array holds `items`. Other items that `ours` recognises are replaced in place, or removed. A hook
 * that the user has adjusted is kept instead of the item with the same command.
 */
export interface ItemsEdit {
  type: "items";
  at: string[];
  items: Json[];
  /**
   * Says that each item is a group whose members are in an array under this key, as in `{matcher, hooks: [handler]}`.
   * `ours` is then asked about each member, and a group goes only with its last member.
   */
  members?: string;
  /** In TOML, a new array of tables is written in brackets, and not as a header for each. */
  isInline?: boolean;
  /** The array decides what is allowed, so whatever the user does to it after the first install stands. */
  isPermission?: boolean;
  /** Without a manifest, `items` count as c2c's only if all of these are present: the user may have added a few. */
  signature?: Json[];
  ours?: Recogniser;
}

/** Removes a stale value, if `ours` recognises it. Uninstall puts it back. */
export interface UnsetEdit {
  type: "unset";
  at: string[];
  ours: Recogniser;
}

/** What an install or an uninstall does to one path. */
export interface Change {
  path: string;
  kind: "file" | "link" | "folder";
  action: "create" | "update" | "remove" | "unchanged";
  /** A file's text or a link's target. */
  before?: string;
  after?: string;
  /** Something the person should know, such as why a file was left. */
  note?: string;
  /** Something of the user's stays there, in place of c2c's or beside it. */
  isKept?: boolean;
  /** Where copies of what was there are saved. */
  backups?: string[];
}

/** Names one installation, and says where manifests are kept. */
export interface Target {
  manifests: string;
  client: string;
  /** The project's folder, for a project-level install. */
  project?: string;
  /** The client's folder, if an environment variable has moved it. Each such profile is a separate installation. */
  profile?: string;
}

/** The options that a manifest remembers, so that the same plan can be made again. */
export type SavedOptions = Omit<InstallOptions, "env" | "home" | "stateHome" | "tools">;

/** An installation that a manifest records. */
export interface Installation extends Target {
  options: SavedOptions;
}
