import { UserError } from "../util/errors.ts";
import { resolve } from "../util/paths.ts";
import { runProgram } from "./run_program.ts";

/** Where a path leads once its links are followed, and what is there. */
export interface RealPath {
  path: string;
  type: "folder" | "file" | "missing";
}

// A shell does this, since most commands have given up the permission to look at the user's files.
const FOLLOW = `for path do
  type=missing rest= links=0
  if [ -d "$path" ]; then type=folder; elif [ -e "$path" ]; then type=file; fi
  until cd -P "\${path:-/}" 2>/dev/null; do
    if [ -L "$path" ] && [ $((links += 1)) -le 40 ]; then
      link=$(readlink "$path")
      case $link in /*) path=$link ;; *) path=\${path%/*}/$link ;; esac
    else
      [ -n "$path" ] || exit 1
      rest=/\${path##*/}$rest path=\${path%/*}
    fi
  done
  printf '%s %s\\0' "$type" "$PWD$rest"
done`;

/** Follows the links in some absolute paths, as far as those exist. It opens none of them. */
export function realPaths(paths: readonly string[]): RealPath[] {
  const env = { PATH: `/usr/bin:/bin:${Deno.env.get("PATH") ?? ""}` };
  const { success, stdout, stderr } = runProgram("/bin/sh", { args: ["-c", FOLLOW, "c2c", ...paths], env });
  if (!success) throw new UserError(`Cannot follow the links in a path, since /bin/sh failed: ${stderr.trim()}`);
  return stdout.split("\0").slice(0, -1).map((line) => {
    const [type, path] = line.split(/ (.*)/s);
    return { type: type as RealPath["type"], path: resolve("/", path!) };
  });
}
