import { runCommandLine } from "./src/cli/run.ts";

// Not awaited: in the bundle, code that is loaded later imports this file, and would wait for it for ever.
runCommandLine(Deno.args).then(Deno.exit);
