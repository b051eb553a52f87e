import { runCommandLine } from "./src/cli/run.ts";

Deno.exit(await runCommandLine(Deno.args));
