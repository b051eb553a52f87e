// tmux may leave a pane's program unreaped, and such a process still takes signals. Only Linux shows that cheaply.
const WATCH = `while read -r _; do
  kill -0 "$1" || exit 0
  read -r status <"/proc/$1/stat" && case \${status##*) } in Z*) exit 0 ;; esac
done; exit 0`;

/**
 * Gives a check of whether a process has ended, which works after the right to signal programs is given up. A small
 * shell does the asking, so the answer is that of the check before. The shell ends with this process.
 */
export function watchProcess(pid: number): () => boolean {
  const args = ["-c", WATCH, "c2c-watch", `${pid}`];
  const shell = new Deno.Command("/bin/sh", { args, stdin: "piped", stdout: "null", stderr: "null" }).spawn();
  const questions = shell.stdin.getWriter();
  let hasGone = false;
  shell.status.then(({ success }) => hasGone = success);
  return () => {
    questions.write(new TextEncoder().encode("\n")).catch(() => {});
    return hasGone;
  };
}
