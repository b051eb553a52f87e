// `ssh -G` would answer this, but it runs the commands of the config's `Match exec` lines.
import { outputOf } from "../platform/run_program.ts";
import { matches } from "../util/glob.ts";

// c2c has given up reading files outside its own, and `Include` takes a glob. The pattern reaches the shell as data.
const READ_FILES = 'cd "$HOME/.ssh" || exit; case $1 in "~/"*) set -- "$HOME/${1#??}" ;; esac; ' +
  'IFS=; for file in $1; do [ -f "$file" ] && cat -- "$file"; echo; done';
// This ends a config that includes itself.
const MOST_READS = 32;

/** The `HostName` that the user's ssh config gives for a host. It reads `Host` blocks and `Include`, and skips `Match`. */
export function sshHostName(host: string): string | undefined {
  let reads = 0;
  const findIn = (pattern: string): string | undefined => {
    if (++reads > MOST_READS) return undefined;
    const text = outputOf("/bin/sh", { args: ["-c", READ_FILES, "c2c", pattern] }) ?? "";
    let applies = true;
    for (const line of text.split("\n")) {
      const [keyword, ...values] = wordsOf(line);
      if (keyword === "host") applies = isAmong(host, values);
      else if (keyword === "match") applies = false;
      else if (applies && keyword === "hostname") return values[0]?.replaceAll("%h", host);
      else if (applies && keyword === "include") {
        const found = values.values().map(findIn).find(Boolean);
        if (found) return found;
      }
    }
  };
  return findIn("config");
}

/** A line's keyword, in lower case, and its values. */
function wordsOf(line: string): string[] {
  const [, keyword = "", rest = ""] = /^\s*(\w+)[\s=]+(.*)/.exec(line) ?? [];
  const values = Array.from(rest.replace(/(^|\s)#.*/, "").matchAll(/"([^"]*)"|\S+/g), ([all, inner]) => inner ?? all);
  return [keyword.toLowerCase(), ...values];
}

function isAmong(host: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => matches(pattern, host)) &&
    !patterns.some((pattern) => pattern.startsWith("!") && matches(pattern.slice(1), host));
}
