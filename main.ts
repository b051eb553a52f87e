import { exitWith } from "./src/cli/exit.ts";
import { runCommandLine } from "./src/cli/run.ts";
import { COMMAND_FILES, SYNONYMS } from "./src/cli/table.ts";

exitWith(runCommandLine(Deno.args, { files: COMMAND_FILES, synonyms: SYNONYMS }));
