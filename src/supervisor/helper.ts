import { readText, writeDurably } from "../platform/files.ts";
import { waitUntil } from "../util/wait.ts";
import type { Helper } from "./launcher.ts";

// The shell execs the helper, and leaves a watcher in the same process group. When the supervisor's pipe closes, for
// any reason, the watcher kills its own group, so it never signals a pid that may have been reused.
const WATCHED = `log=$1; shift; exec 3<&0
(
  trap '' TERM; read -r _ <&3; kill -TERM 0
  tries=50; while [ $tries -gt 0 ] && kill -0 $$; do sleep 0.1; tries=$((tries - 1)); done
  kill -KILL 0
) &
exec "$@" </dev/null >>"$log" 2>&1 3<&-`;

/** Where a helper runs, and the file that takes its output. */
export interface HelperOptions {
  cwd: string;
  env: Record<string, string>;
  log: string;
}

/** Starts a side process in a session of its own, where the terminal's keys do not reach it. */
export function startHelper(command: readonly string[], { cwd, env, log }: HelperOptions): Helper & { pid: number } {
  writeDurably(log, new Uint8Array());
  const child = new Deno.Command("/bin/sh", {
    args: ["-c", WATCHED, "c2c-helper", log, ...command],
    cwd,
    env,
    clearEnv: true,
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  let hasEnded = false, stopped: Promise<void> | undefined;
  const ended = child.status.then(() => void (hasEnded = true));
  const output = (): string => readText(log) ?? "";
  return {
    pid: child.pid,
    ended,
    output,
    async waitFor(pattern, timeoutMs) {
      await waitUntil(() => hasEnded || pattern.test(output()), { timeoutMs });
      return pattern.exec(output()) ?? undefined;
    },
    // Only the watcher holds the output pipe, so the pipe closes when the process group ends.
    stop: () => stopped ??= child.stdin.close().then(() => child.stdout.pipeTo(new WritableStream())).then(() => ended),
  };
}
