import type { Env } from "../platform/env.ts";
import type { Tool } from "./tool.ts";

/** What a client supplies so that c2c can be installed into it. */
export interface Installer {
  /** It installs into the project around the caller, unless `global` is asked for. */
  isPerProject?: boolean;
  /** Its client has a chat gateway, so `gateway` means something. */
  hasGateway?: boolean;
  plan(options: InstallOptions): Plan | Promise<Plan>;
  /** For one that is not per project: what `withMcp` puts in the project at `cwd`, unless `global` is asked for. */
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
  /** Mends what the user's own entries need once uninstall has taken c2c's from among them. */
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
  /** The user's own file stays in place of `advice`. In place of a `guard`, so does any that `ours` does not claim. */
  role?: "advice" | "guard";
  /** Makes it a file of rules, where the user's stay beside c2c's. This pattern matches the first line of a rule. */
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

/** Lines between two marker lines in a text file that the user owns. Lines that they add there move below it. */
export interface BlockStep {
  type: "block";
  path: string;
  begin: string;
  end: string;
  /** What goes between the markers. */
  text: string;
  /** Other markers, whose block this one replaces. */
  formerly?: { begin: string; end: string }[];
  /** The user has made it their own, so install and uninstall leave it. Uninstall gives this reason. */
  keptBecause?: string;
}

/** A folder that must exist. Those above a file are made without being asked for. */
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
  /** It follows from other entries, so whatever is there is out of date. */
  isDerived?: boolean;
  ours?: Recogniser;
  /** What a c2c wrote of a value that `ours` recognises, given what a record says it wrote. By default, all of it. */
  ownPart?: (value: unknown, recorded: unknown) => unknown;
}

/**
 * Ensures that an array holds `items`. Others that `ours` recognises are replaced in place, or removed. A hook that the
 * user has adjusted stands for the item with the same command.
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
  /** Without a record, the items count as c2c's only if all of these are there: the user may have written a few. */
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
  /** The client's folder, where a variable has moved it: each such profile is installed into by itself. */
  profile?: string;
}

/** The options that a manifest remembers, so that the same plan can be made again. */
export type SavedOptions = Omit<InstallOptions, "env" | "home" | "stateHome" | "tools">;

/** An installation that a manifest records. */
export interface Installation extends Target {
  options: SavedOptions;
}
