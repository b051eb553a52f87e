import sessionSkill from "../../../embed/skills/c2c-session/SKILL.md" with { type: "text" };
import skill from "../../../embed/skills/c2c/SKILL.md" with { type: "text" };
import { PANE_NOTE } from "../../delivery/pane/nudge.ts";
import { isHookOf } from "../../install/commands.ts";
import { hookCommand, serverOfHookedSession } from "../../install/hooked_session.ts";
import type { Installer, InstallOptions, Plan, Step } from "../../install/plan.ts";
import { skillFile } from "../../install/skill_file.ts";
import { resolve } from "../../util/paths.ts";
import { kimiFolder } from "./folder.ts";
import { approvalSteps } from "./install_approval.ts";

const EVENTS = ["SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "Interrupt", "SessionEnd"];
const HOOK_SECONDS = 10;

/** Sets Kimi up, for every project. */
export const installer: Installer = { plan };

function plan(options: InstallOptions): Plan {
  const folder = resolve(options.cwd, kimiFolder(options.env)), config = `${folder}/config.toml`;
  const items = EVENTS.map((event) => ({ event, command: hookCommand("kimi", options), timeout: HOOK_SECONDS }));
  return {
    steps: [
      { type: "toml", path: config, edits: [{ type: "items", at: ["hooks"], items, ours: isHookOf("kimi") }] },
      ...approvalSteps(config, options),
      skillFile(`${folder}/skills/c2c`, skill),
      skillFile(`${folder}/skills/c2c-session`, sessionSkill),
      ...(options.withMcp
        ? [{ type: "json", path: `${folder}/mcp.json`, edits: [serverOfHookedSession(options)] } satisfies Step]
        : []),
    ],
    notes: [
      "Start `kimi` in tmux or herdr. It joins with your first prompt; `c2c start kimi` joins at once.",
      PANE_NOTE,
      "By default Kimi asks before every command, so it waits for you at `c2c send`. `kimi -y` answers by itself.",
    ],
  };
}
