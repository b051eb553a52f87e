import { findTool, installLine, type Tool } from "../../scripts/tools.ts";

/** What a machine may forbid or lack even with every program installed, and a command that succeeds if it does not. */
const CAPABILITIES = {
  "user namespaces": ["unshare", "-rmnpf", "--mount-proc", "true"],
  // Made without a user namespace, so that several can be joined by a veth pair.
  "network namespaces": ["unshare", "-n", "true"],
  "a sandbox of bwrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"],
  "another user": ["setpriv", "--reuid=65534", "--bounding-set=-kill", "true"],
  "/dev/full": ["test", "-c", "/dev/full"],
  "/proc": ["test", "-d", "/proc/self/task"],
};

type Need = Tool | keyof typeof CAPABILITIES;

/** Why each need that has been asked about is not met; `undefined` if it is. */
const lacks = new Map<Need, string | undefined>();

function missing(tool: Tool) {
  return `"${tool}" is missing. Install it with: ${installLine(tool)}`;
}

function succeeds([program = "", ...args]: string[]) {
  try {
    return new Deno.Command(program, { args }).outputSync().success;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

function lackOf(need: Need) {
  if (!(need in CAPABILITIES)) return findTool(need as Tool) ? undefined : missing(need as Tool);
  const probe = CAPABILITIES[need as keyof typeof CAPABILITIES];
  return succeeds(probe) ? undefined : `This machine does not offer ${need}: \`${probe.join(" ")}\` fails`;
}

/**
 * Options for a test that needs outside programs or capabilities: `Deno.test("name", needs("claude", "tmux"), …)`.
 * If one is lacking the test is skipped, or with `C2C_TEST_NO_SKIPS=1` its file fails.
 */
export function needs(...wanted: Need[]): { ignore: boolean } {
  for (const need of wanted.filter((need) => !lacks.has(need))) {
    const lack = lackOf(need);
    if (lack && Deno.env.get("C2C_TEST_NO_SKIPS") === "1") throw new Error(lack);
    if (lack) console.warn(`Skipping tests: ${lack}`);
    lacks.set(need, lack);
  }
  return { ignore: wanted.some((need) => lacks.get(need) !== undefined) };
}

/** The absolute path of an outside program. */
export function toolPath(tool: Tool): string {
  const path = findTool(tool);
  if (!path) throw new Error(missing(tool));
  return path;
}
