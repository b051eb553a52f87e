import type { Consent } from "../operations/team/planning.ts";
import { UserError } from "../util/errors.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { note } from "./streams.ts";

/** For the commands that run what `c2c.toml` names. */
export const YES_FLAG = {
  yes: { also: ["-y"], help: "Approve what c2c.toml would run, without being asked" },
} as const;

/** Asks at the terminal, unless `--yes` has answered. What is approved is shown either way. */
export function consentFrom({ yes }: { yes: boolean }): Consent {
  return ({ lines, question }) => {
    // A line break in a command could otherwise pass for a line of c2c's own.
    note(`${lines.map(escapeUntrustedLine).join("\n")}\n`);
    if (yes) return;
    if (!Deno.stdin.isTerminal()) {
      throw new UserError("Nothing was done, since there is nobody to ask: add --yes to approve this");
    }
    if (!confirm(question)) throw new UserError("Nothing was done");
  };
}
