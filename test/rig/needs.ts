import { findTool, installLine, type Tool } from "../../scripts/tools.ts";

const announced = new Set<Tool>();

function lack(tool: Tool) {
  return `"${tool}" is missing. Install it with: ${installLine(tool)}`;
}

/**
 * Options for a test that runs outside programs: `Deno.test("name", needs("claude", "tmux"), async () => {})`.
 * If one is missing the test is skipped, or under CI=true its file fails.
 */
export function needs(...tools: Tool[]): { ignore: boolean } {
  const missing = tools.filter((tool) => !findTool(tool));
  if (missing.length > 0 && Deno.env.get("CI") === "true") throw new Error(missing.map(lack).join("\n"));
  for (const tool of missing.filter((tool) => !announced.has(tool))) {
    announced.add(tool);
    console.warn(`Skipping tests: ${lack(tool)}`);
  }
  return { ignore: missing.length > 0 };
}

/** The absolute path of an outside program. */
export function toolPath(tool: Tool): string {
  const path = findTool(tool);
  if (!path) throw new Error(lack(tool));
  return path;
}
