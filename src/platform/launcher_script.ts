import { shellCommand } from "../util/shell.ts";
import { OVERRIDDEN_VARIABLES } from "./launch_environment.ts";
import { LAUNCH_FLAGS } from "./self.ts";

/** The commands that agents run all day, by the part of the bundle that holds only them. */
export const HOT_COMMANDS: Record<string, readonly string[]> = {
  send: ["send", "send-all", "reply"],
  inbox: ["poll-inbox", "peek-inbox"],
  identity: ["whoami"],
  hook: ["hook"],
  attach: ["attach"],
};

/** The part of the bundle that holds every command. */
export const EVERYTHING = "all";

/**
 * The suffix that turns a bundle's folder into its cache folder. Deno runs any bytecode in its cache, so the cache is
 * kept beside the code, and not where the environment points or where a sandboxed agent may write.
 */
export const CACHE_SUFFIX = ".cache";

/** How Deno runs a bundle: it needs no config, package or network, and must not look for any in the caller's folder. */
export const RUN_BUNDLE: readonly string[] = [
  "run",
  "--no-config",
  "--no-lock",
  "--no-npm",
  "--no-remote",
  ...LAUNCH_FLAGS,
];

/** The script that starts `deno` on the bundle in `lib`, both by absolute path. */
export function launcherScript({ deno, lib }: { deno: string; lib: string }): string {
  return scriptThat([], { deno: shellCommand([deno]), lib: shellCommand([lib]) });
}

/** The launcher script for a release archive. It finds `deno` and `lib` beside itself, even when run through a link. */
export function portableLauncherScript(): string {
  const findHome = ['c2c_home=$0; [ ! -L "$0" ] || c2c_home=$(readlink -f "$0")', "c2c_home=${c2c_home%c2c}."];
  return scriptThat(findHome, { deno: '"$c2c_home/deno"', lib: '"$c2c_home/lib"' });
}

/** Builds a launcher script. `deno` and `lib` must already be quoted for the shell. */
function scriptThat(preparations: readonly string[], { deno, lib }: { deno: string; lib: string }): string {
  const routes = Object.entries(HOT_COMMANDS).map(([part, words]) => `${words.join("|")}) c2c_part=${part} ;;`);
  return [
    "#!/bin/sh",
    'case $0 in *c2c-mcp-server) set -- mcp "$@" ;; esac',
    ...preparations,
    `c2c_part=${EVERYTHING}`,
    `[ "$2" = --help ] || case $1 in ${routes.join(" ")} esac`,
    // After a link, `..` does not lead where it seems to.
    'case $0 in *../*) ;; /*) export C2C_CALLED_AS="$0" ;; */*) export C2C_CALLED_AS="$PWD/$0" ;; esac',
    '[ -d "$PWD" ] || env pwd -P >/dev/null 2>&1 || { cd /; export C2C_LEFT_FOLDER=1; }',
    `export ${OVERRIDDEN_VARIABLES.map((name) => `C2C_USER_${name}="$${name}"`).join(" ")}`,
    `export NODE_OPTIONS= DENO_DIR=${lib}${CACHE_SUFFIX} DENO_NO_UPDATE_CHECK=1`,
    `exec ${deno} ${shellCommand(RUN_BUNDLE)} ${lib}/$c2c_part/main.js "$@"`,
    "",
  ].join("\n");
}
