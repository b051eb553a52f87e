import type { InstallOptions, Step } from "../../install/plan.ts";
import { shellCommand } from "../../util/shell.ts";

// The markers and the script's name are upstream's, so that an approval hook enabled under upstream keeps working.
const MARKERS = {
  begin: "# c2c-managed:BEGIN preuse-approval-hook-142",
  end: "# c2c-managed:END preuse-approval-hook-142",
};
const SCRIPT = "c2c-kimi-approval-hook";
const STILL_GUARDING = "you switched the approval hook on. Without c2c it refuses every call that it matches, " +
  "until you delete its block";

/** The approval hook's script, and its entry in the config, switched off. */
export function approvalSteps(config: string, options: InstallOptions): Step[] {
  const path = `${options.home}/.local/bin/${SCRIPT}.sh`;
  const switchedOff = [
    "To have tool calls wait for `c2c approval-reply`, take the # off the five lines below.",
    "[[hooks]]",
    'event = "PreToolUse"',
    'matcher = "^(Bash|Write|Edit)$"',
    `command = ${JSON.stringify(shellCommand([path]))}`,
    "timeout = 600",
  ].map((line) => `# ${line}\n`).join("");
  const text = unlessUnreadable(config).replaceAll("\r\n", "\n");
  const present = text.split(MARKERS.begin)[1]?.split(MARKERS.end)[0];
  const isSwitchedOn = present !== undefined && /^[ \t]*[^#\s]/m.test(present);
  const isCalled = text.split("\n").some((line) => line.includes(SCRIPT) && !line.trimStart().startsWith("#"));
  return [
    {
      type: "file",
      path,
      text: script(options),
      mode: 0o755,
      role: "guard",
      ours: (found) => found.includes(`# ${SCRIPT}.sh — `), // Upstream's heading.
      keptBecause: isCalled ? `a hook in ${config} runs it` : undefined,
    },
    {
      type: "block",
      path: config,
      ...MARKERS,
      text: isSwitchedOn ? present.slice(1) : switchedOff,
      keptBecause: isSwitchedOn ? STILL_GUARDING : undefined,
    },
  ];
}

// The engine reports a config that cannot be read.
function unlessUnreadable(path: string): string {
  try {
    return Deno.readTextFileSync(path);
  } catch {
    return "";
  }
}

function script({ c2c, brokerRoot }: InstallOptions): string {
  const root = brokerRoot ? ["env", `C2C_MCP_BROKER_ROOT=${brokerRoot}`] : [];
  return `#!/bin/sh
# ${SCRIPT}, written by \`c2c install kimi\`. Kimi goes on after any code but 2, so every failure becomes that.
${shellCommand([...root, ...c2c])} approval-request --reviewer "\${C2C_KIMI_APPROVAL_REVIEWER:-human}" \\
  --timeout "\${C2C_KIMI_APPROVAL_TIMEOUT:-120}" || exit 2
`;
}
