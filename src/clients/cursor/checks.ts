import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { settingsIn } from "../../install/mod.ts";
import { cursorFolder } from "./mod.ts";

/** What `doctor` looks at for Cursor, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "cursor-hooks", run: checkHooksFile }];

function checkHooksFile({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const path = `${cursorFolder(context.env)}/hooks.json`;
  // Cursor adds events often, so only a name that cannot be one of its own is reported, such as Claude Code's.
  const foreign = Object.keys(settingsIn(path, "json").hooks ?? {}).find((name) => !/^[a-z][A-Za-z]+$/.test(name));
  if (foreign === undefined) return [];
  return disabled(
    `Cursor has no event ${JSON.stringify(foreign)}, and so ignores all of ${path}`,
    "Rename or remove that entry, then restart Cursor",
  );
}
