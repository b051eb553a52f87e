import instructions from "../../../embed/codex/instructions.md" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { IDENTITY_VARIABLES } from "../../delivery/arrival.ts";
import type { Edit, Installer, InstallOptions, Plan, Planned, Step } from "../../install/plan.ts";
import { PRE_APPROVED_COMMANDS } from "../../install/pre_approved.ts";
import { skillFile } from "../../install/skill_file.ts";
import { withTilde, writableFolders } from "../../install/writable_folders.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { resolve } from "../../util/paths.ts";
import { shellCommand } from "../../util/shell.ts";
import { codexFolder, rulesFile } from "./folder.ts";
import { hookSteps, movedTrust } from "./install_hooks.ts";
import { approvedServerEdit, danglingServerEdits } from "./install_mcp.ts";

const RULES_HEADER = "# Written by `c2c install codex`. These do messaging only, and run outside the sandbox.\n";
// These are upstream's markers, so that upstream's block is replaced.
const MARKERS = {
  begin: "<!-- c2c-managed:BEGIN codex-agents-md -->",
  end: "<!-- c2c-managed:END codex-agents-md -->",
};

/** Sets Codex up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const { env, cwd, c2c, withMcp } = options;
  const folder = resolve(cwd, codexFolder(env));
  const config = `${folder}/config.toml`;
  const writable = writableFolders(options);
  // Codex shows its model each rule and each instruction in every request, so the full path is given only if needed.
  const paths = c2c.length === 1 && programsOnPath("c2c", env).length === 0 ? c2c : [];
  const server = withMcp ? approvedServerEdit(options) : undefined;
  return {
    steps: [
      // The sandbox makes a folder writable only if it exists.
      ...writable.map((path) => ({ type: "folder", path, mode: 0o700 } as const)),
      (planned) => {
        const present = planned.parse(config, "toml");
        const mcp = server ? [server] : danglingServerEdits(present, options);
        const edits = [...sandboxEdits(present, writable, options), ...shellEdits(options), ...mcp];
        return [{ type: "toml", path: config, edits }];
      },
      ...hookSteps(folder, options),
      {
        type: "file",
        path: rulesFile(folder),
        text: rules(["c2c", ...paths]),
        ruleStart: "^\\w",
        ours: hasRulesHeader,
      },
      (planned) => instructionSteps(planned, folder, paths),
      skillFile(`${folder}/skills/c2c`, skill),
    ],
    afterUninstall: (files) => movedTrust(files, { folder, options }),
    notes: [
      "Start `codex` as you always do. A session that is running joins once you start it again.",
      ...(c2c.length > 1
        ? ["This c2c runs from source, so agents have no `c2c` to call: run `deno task install` first."]
        : []),
    ],
  };
}

/** Makes c2c's folders writable in the sandbox, for commands that the rules do not match, such as those in a pipe. */
function sandboxEdits(config: Record<string, unknown>, folders: string[], options: InstallOptions): Edit[] {
  const paths = folders.map((path) => withTilde(path, options));
  const profile = config.default_permissions;
  // A profile takes the place of the older setting. A built-in profile, such as ":workspace", cannot be added to.
  if (typeof profile === "string" && !profile.startsWith(":")) {
    const grant = { type: "set", value: "write", ifAbsent: true, isPermission: true } as const;
    return paths.map((path) => ({ ...grant, at: ["permissions", profile, "filesystem", path] }));
  }
  return [{ type: "items", at: ["sandbox_workspace_write", "writable_roots"], items: paths, isPermission: true }];
}

/**
 * Blanks c2c's identity variables, since the daemon gives every thread's shell the variables of the terminal that
 * started it. c2c treats a blank variable as unset.
 */
function shellEdits({ brokerRoot }: InstallOptions): Edit[] {
  const at = (name: string): string[] => ["shell_environment_policy", "set", name];
  return [
    ...IDENTITY_VARIABLES.map((name): Edit => (
      { type: "set", at: at(name), value: "", ifAbsent: true, ours: (value) => value === "" }
    )),
    ...(brokerRoot ? [{ type: "set", at: at("C2C_MCP_BROKER_ROOT"), value: brokerRoot } satisfies Edit] : []),
  ];
}

function hasRulesHeader(text: string): boolean {
  return text.includes("# Written by `c2c install codex`.");
}

function rules(names: string[]): string {
  const commands = PRE_APPROVED_COMMANDS.map((command) => command.split(" "));
  const byGroup = Map.groupBy(commands, (words) => words.slice(0, -1).join(" "));
  return RULES_HEADER + [...byGroup.values()].map((members) => {
    const pattern = [names, ...members[0]!.slice(0, -1), members.map((words) => words.at(-1))];
    return `prefix_rule(pattern = ${JSON.stringify(pattern)}, decision = "allow")\n`;
  }).join("");
}

/** A hook introduces c2c, so a block is written only to say where it is, or in place of one that is there. */
function instructionSteps(planned: Planned, folder: string, paths: string[]): Step[] {
  const where = paths.length > 0 ? `If the shell cannot find \`c2c\`, it is \`${shellCommand(paths)}\`.\n` : "";
  // Codex reads this file in place of AGENTS.md, unless it is empty.
  const override = `${folder}/AGENTS.override.md`;
  const files = [`${folder}/AGENTS.md`, ...(planned.read(override)?.trim() ? [override] : [])];
  return files.filter((path) => where || planned.read(path)?.includes(MARKERS.begin)).map((path) => ({
    type: "block",
    path,
    ...MARKERS,
    text: instructions + where,
  }));
}
