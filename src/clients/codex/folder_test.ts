import assert from "node:assert/strict";
import { isDaemon, isEmbedded } from "./folder.ts";

const running = (line: string) => ({ pid: 2, parent: 1, startedAt: 0, words: line.split(" ") });

Deno.test("a server of Codex's is told from a terminal whose first prompt speaks of one", () => {
  const servers = [
    "codex app-server",
    "node codex mcp-server",
    "/Applications/Visual Studio Code.app/bin/codex app-server --analytics-default-enabled",
    "codex --enable hooks app-server",
    'codex -c instructions="be very brief" app-server',
  ];
  const terminals = ["codex", "codex fix app-server", "codex -m big why does the app-server ignore unix:// sockets"];

  assert.deepEqual(servers.filter((line) => isEmbedded(running(line))), []);
  assert.deepEqual(terminals.filter((line) => !isEmbedded(running(line)) || isDaemon(running(line))), []);
  assert.ok(isDaemon(running("/opt/codex app-server --listen unix://")));
});
