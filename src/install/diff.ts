import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { Change } from "./plan.ts";

/** Shows changes as a unified diff. A change with no text to compare, such as a folder or a mode, gets one line. */
export function renderDiff(changes: Change[]): string {
  return changes.filter((change) => change.action !== "unchanged").map(renderChange).join("");
}

function renderChange({ path, kind, action, before, after }: Change): string {
  if (kind === "link") return `${action} link ${path} -> ${after ?? before}\n`;
  if ((before ?? "") === (after ?? "")) return `${action} ${action === "update" ? "mode of" : kind} ${path}\n`;
  const [from, to] = [before, after].map((text) => text === undefined ? "/dev/null" : path);
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: 5000 };
  return createTwoFilesPatch(from!, to!, before ?? "", after ?? "", undefined, undefined, options) ??
    `${action} file ${path} (more than ${options.maxEditLength} lines differ)\n`;
}
