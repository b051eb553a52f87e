import entry from "../../../embed/hermes/__init__.py" with { type: "text" };
import commands from "../../../embed/hermes/commands.py" with { type: "text" };
import hermes from "../../../embed/hermes/hermes.py" with { type: "text" };
import link from "../../../embed/hermes/link.py" with { type: "text" };
import plugin from "../../../embed/hermes/plugin.py" with { type: "text" };
import program from "../../../embed/hermes/program.py" with { type: "text" };
import session from "../../../embed/hermes/session.py" with { type: "text" };
import tools from "../../../embed/hermes/tools.py" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { coreOf } from "../../client_api/core_tools.ts";
import type { Edit, FileStep, Installer, InstallOptions, Plan } from "../../install/plan.ts";
import { skillFile } from "../../install/skill_file.ts";
import type { Tool } from "../../install/tool.ts";
import { VERSION } from "../../platform/self.ts";
import { resolve } from "../../util/paths.ts";
import { hermesFolder } from "./mod.ts";
import { stickyProfile } from "./profile.ts";

/** Heads each file of the plugin. */
export const MARK = "Written by `c2c install hermes`, which will overwrite any change.";

// The tools of upstream's plugin, but for the two reports that the plugin adds itself.
const UPSTREAM_TOOLS = [
  ...["send", "send_all", "list", "whoami", "poll_inbox", "peek_inbox", "history", "join_room", "leave_room"],
  ...["send_room", "room_history", "my_rooms", "list_rooms", "knock_room", "list_room_knocks"],
  ...["approve_room_knock", "deny_room_knock"],
];

/** Sets up one of Hermes's profiles, for every project. */
export const installer: Installer = { plan, hasGateway: true };

function plan(options: InstallOptions): Plan {
  const home = resolve(options.cwd, hermesFolder(options.env)), profile = stickyProfile(home);
  return {
    steps: [
      ...pluginFiles(`${home}/plugins/c2c`, options),
      skillFile(`${home}/skills/c2c`, skill),
      { type: "yaml", path: `${home}/config.yaml`, edits: configEdits(options) },
    ],
    notes: [
      "Start `hermes` as you always do. A session that is running joins when you restart it.",
      ...(options.gateway ? ["Where Hermes allows it, mail now starts turns whose answers go to your chats."] : []),
      ...(options.withMcp ? ["Hermes gets no MCP server: the plugin gives it the same tools."] : []),
      ...(profile ? [`Hermes starts in its profile "${profile.name}": run \`${profile.command}\` too.`] : []),
    ],
  };
}

// The manifest comes last: Hermes must not find it before the rest.
function pluginFiles(folder: string, options: InstallOptions): FileStep[] {
  const file = (name: string, text: string): FileStep => (
    { type: "file", path: `${folder}/${name}`, text, ours: (old) => old.includes(MARK) }
  );
  const modules = { commands, hermes, link, plugin, program, session, tools, __init__: entry };
  const settings = {
    note: MARK,
    command: options.c2c,
    broker_root: options.brokerRoot ?? null,
    gateway: Boolean(options.gateway),
    tools: offeredOf(options.tools).map(({ name, description, inputSchema, isPreApproved }) => (
      { name, description, input_schema: inputSchema, pre_approved: isPreApproved }
    )),
  };
  return [
    file("settings.json", `${JSON.stringify(settings)}\n`),
    ...Object.entries(modules).map(([name, text]) => file(`${name}.py`, `# ${MARK}\n${text}`)),
    file("plugin.yaml", `# ${MARK}\nname: c2c\nversion: "${VERSION}"\ndescription: Mail between coding agents\n`),
  ];
}

/** Upstream's tools in full, and the rest of the core, which mail names. */
function offeredOf(tools: readonly Tool[]): Tool[] {
  const isUpstreams = ({ name }: Tool): boolean => UPSTREAM_TOOLS.includes(name);
  return [...tools.filter(isUpstreams), ...coreOf(tools).filter((tool) => !isUpstreams(tool))];
}

function configEdits({ gateway }: InstallOptions): Edit[] {
  const ours = (name: unknown): boolean => name === "c2c";
  const at = ["plugins", "entries", "c2c", "allow_gateway_injection"];
  const grant: Edit = { type: "set", at, value: true, isPermission: true };
  return [
    { type: "items", at: ["plugins", "enabled"], items: ["c2c"], ours },
    { type: "items", at: ["plugins", "disabled"], items: [], isPermission: true, ours }, // Outranks `enabled`.
    ...(gateway ? [grant] : []),
  ];
}
