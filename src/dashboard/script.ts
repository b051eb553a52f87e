import { dirname } from "../util/paths.ts";

/** The build puts the page's script in place of this text. */
export const BUILT_SCRIPT = "the dashboard's script (bundled on demand)";

/** The page's script, in one file. */
export async function pageScript(): Promise<string> {
  return import.meta.url.endsWith(".ts") ? await bundleScript() : BUILT_SCRIPT;
}

async function bundleScript(): Promise<string> {
  const project = dirname(dirname(import.meta.dirname!));
  const args = ["bundle", "--quiet", "--platform=browser", "--minify", "embed/dashboard/main.tsx"];
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: project }).output();
  if (!success) throw new Error(`Cannot bundle the dashboard's script: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}
