// A sandbox refuses signals to a live process, so only "No such process" counts as its end.
// tmux may leave a pane's program unreaped, and such a process still takes signals. Only Linux shows that cheaply.
const WATCH = `while read -r _; do
  kill -0 "$1" || case $(kill -0 "$1" 2>&1) in *"No such process"*) exit 0 ;; esac
  read -r status <"/proc/$1/stat" && case \${status##*) } in Z*) exit 0 ;; esac
done; exit 0`;

/**
 * Returns a function that tells whether a process has ended, and works after the `run` permission is revoked. A small
 * shell does the checking, so each call returns the previous call's result. The shell exits with this process.
 */
export function watchProcess(pid: number): () => boolean {
  const args = ["-c", WATCH, "c2c-watch", `${pid}`];
  const shell = new Deno.Command("/bin/sh", {
    args,
    env: { LC_ALL: "C" },
    stdin: "piped",
    stdout: "null",
    stderr: "null",
  }).spawn();
  const questions = shell.stdin.getWriter();
  let hasGone = false;
  shell.status.then(({ success }) => hasGone = success);
  return () => {
    questions.write(new TextEncoder().encode("\n")).catch(() => {});
    return hasGone;
  };
}
