// Runs c2c's receiver for one Copilot CLI session, and starts a turn with each line that the receiver prints.
// It registers no tool or hook, since Copilot CLI would ask about those in every repository.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { joinSession } from "@github/copilot-sdk/extension";

const FIRST_RESTART_MS = 250;
const SLOWEST_RESTART_MS = 30_000;

const script = `${dirname(process.env.EXTENSION_PATH)}/hook.sh`;
const session = await joinSession({});
/** @type {import("node:child_process").ChildProcess | undefined} */
let receiver;

/** @param {number} pauseMs How long to wait before the next start, should this receiver exit soon. */
function listen(pauseMs) {
  if (!existsSync(script)) return; // c2c was uninstalled.
  const startedAt = Date.now();
  receiver = spawn("/bin/sh", [script, "listen"], { stdio: ["pipe", "pipe", "inherit"] });
  receiver.stdin.on("error", () => {}); // A broken pipe means that it has gone, which its exit reports.
  receiver.stdin.end(JSON.stringify({ sessionId: session.sessionId, pid: process.ppid }));
  // With an agent as its source, the prompt is not drawn as the person's. c2c repeats a wake that begins no turn.
  createInterface({ input: receiver.stdout })
    .on("line", (prompt) => session.send({ prompt, source: "agent-c2c" }).catch(console.error));
  receiver.on("error", console.error).on("close", () => {
    const pause = Date.now() - startedAt > SLOWEST_RESTART_MS ? FIRST_RESTART_MS : pauseMs;
    setTimeout(() => listen(Math.min(2 * pause, SLOWEST_RESTART_MS)), pause);
  });
}

process.on("SIGTERM", () => {
  receiver?.kill();
  process.exit();
});
listen(FIRST_RESTART_MS);
