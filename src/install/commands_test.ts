import assert from "node:assert/strict";
import * as fc from "fast-check";
import { shellCommand } from "../util/shell.ts";
import { isHookOf } from "./commands.ts";
import { hookCommand, runsScript, scriptCommand } from "./hooked_session.ts";
import type { InstallOptions } from "./plan.ts";
import { isOurServer } from "./server_entry.ts";

const text = fc.string({ unit: fc.constantFrom(..."a '\"$;&|(`\\é"), maxLength: 8 });
const more = fc.constantFrom(" && say done", "; say done", " | tee log", " >log", "\nsay done", " $(say done)");
const runs = { seed: 12, numRuns: 300 };

Deno.test("c2c's own hook is recognised wherever c2c lies, and not once the user has added to it", () =>
  fc.assert(
    fc.property(text, text, more, (folder, alias, more) => {
      const script = `/${folder}/hooks/c2c.sh`;
      const options = { c2c: [`/${folder}/c2c`], alias, brokerRoot: `/${folder}` } as InstallOptions;
      const cases = [
        [isHookOf("kimi"), hookCommand("kimi", options)],
        [
          isHookOf("agy"),
          `exec ${shellCommand(["env", `C2C_MCP_BROKER_ROOT=/${folder}`, ...options.c2c, "hook", "agy"])}`,
        ],
        [runsScript(/\/hooks\/c2c\.sh$/), scriptCommand(script, "Stop")],
      ] as const;
      for (const [isOurs, command] of cases) {
        const commands = [command, command + more, `say done; ${command}`, command.replaceAll("/c2c", "/my-c2c")];
        assert.deepEqual(commands.map((command) => isOurs({ command })), [true, false, false, false], command);
      }
    }),
    runs,
  ));

Deno.test("A server is c2c's only if it starts c2c's, with nothing around it", () => {
  const ours = ["c2c mcp", "/bin/c2c-mcp-server", "opam exec -- /src/c2c_mcp_server.exe", "python3 /src/c2c_mcp.py"];
  const theirs = ["c2c-shop mcp", "firejail c2c mcp", "c2c mcp --cross-repo", "node /c2c/server.js", ""];
  for (const line of [...ours, ...theirs]) {
    const [command, ...args] = line.split(" ");
    for (const entry of [{ command, args }, { command: [command, ...args] }]) {
      assert.equal(isOurServer(entry), ours.includes(line), line);
    }
  }
});
