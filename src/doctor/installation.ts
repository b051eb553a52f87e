import { isLink, isProgram, startsThisProgram } from "../platform/programs.ts";
import { selfCommand } from "../platform/self.ts";
import { firstOf } from "../util/lists.ts";
import { shellCommand } from "../util/shell.ts";
import type { Finding, InstallationState } from "./check.ts";

/** Whether an installation is as this c2c would make it. `place` names it for people. */
export function judgeInstallation(installation: InstallationState, place: string): Finding {
  const { client, project, options: { c2c, global, withMcp }, drift, kept, problem, repair: fix } = installation;
  const where = project ? ["--target-dir", project] : global ? ["--global"] : [];
  const command = shellCommand(["c2c", "install", client, ...where, ...withMcp ? ["--with-mcp"] : []]);
  const mendable = { remedy: `Run \`c2c doctor --fix\`, or \`${command}\``, fix };
  if (problem) {
    return {
      status: "failure",
      code: "UNREADABLE",
      message: `${place}: ${problem}`,
      remedy: `Then run \`${command}\``,
    };
  }
  if (!isProgram(c2c[0] ?? "")) {
    return { status: "failure", code: "MOVED", message: `${place} calls ${c2c[0]}, which is gone`, ...mendable };
  }
  if (drift.length > 0) {
    const isMissing = drift.every(({ action }) => action === "create");
    const paths = drift.filter(({ kind }) => kind !== "folder" || drift.every(({ kind }) => kind === "folder"))
      .map(({ path }) => path);
    const what = isMissing ? "lacks" : "differs from what this c2c writes, in";
    const message = `${place} ${what} ${firstOf(paths)}`;
    return { status: "failure", code: isMissing ? "MISSING" : "DRIFT", message, ...mendable };
  }
  if (!startsThisProgram(c2c)) {
    return {
      status: "warning",
      code: "OTHER",
      message: `${place} calls another c2c, ${shellCommand(c2c)}`,
      ...mendable,
    };
  }
  const [own = ""] = selfCommand();
  if (c2c.length === 1 && isLink(own) && !isLink(c2c[0]!)) {
    const message = `${place} calls ${c2c[0]}, which an upgrade may remove, and not the link ${own}`;
    return { status: "warning", code: "VERSIONED", message, ...mendable };
  }
  const yours = kept.length > 0 ? `, with your changes to ${kept.map(({ path }) => path).join(", ")}` : "";
  return { status: "ok", message: `${place} is set up${yours}` };
}
