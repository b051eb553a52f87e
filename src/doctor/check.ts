import type { Client } from "../delivery/client.ts";
import type { Context } from "../identity/context.ts";
import type { Change, Installation } from "../install/plan.ts";

/**
 * A check that `doctor` runs for one client. Drift and deaf sessions need no check: `doctor` finds them for every
 * client.
 */
export interface Check {
  /** Names it in the report. */
  name: string;
  /** Also makes it a command by itself, `c2c doctor NAME`, with this summary. */
  summary?: string;
  /** It runs only as that command, since it restates what `doctor` reports anyway. */
  onlyByName?: boolean;
  /** It changes nothing, and contacts no other machine. */
  run(checkContext: CheckContext): Finding[] | Promise<Finding[]>;
}

/** What a check is given. It runs whether or not its client is on this machine. */
export interface CheckContext {
  context: Context<Client>;
  /** The installations of the client that this check belongs to. */
  installations: InstallationState[];
}

/** A recorded installation, beside what this c2c would write now. */
export interface InstallationState extends Installation {
  /** What installing again would change. */
  drift: Change[];
  /** Where something of the user's is kept instead of c2c's, or beside it. This does not count as drift. */
  kept: Change[];
  /** Why `drift` and `kept` could not be worked out, such as a config that no longer parses. */
  problem?: string;
  /** Installs again, with the saved options. */
  repair(): Promise<void>;
}

/** One line of the report. A failure makes `doctor` exit 1. */
export type Finding =
  & {
    message: string;
    /** A word for programs, such as `DEAF` or `STALE`, which also starts the line. By default, the status. */
    code?: string;
  }
  & (
    | { status: "ok" }
    | {
      status: "warning" | "failure";
      /** What the person should do. */
      remedy: string;
      /** Applies the remedy automatically, under `--fix`. */
      fix?(): void | Promise<void>;
    }
  );

/** The finding for a client that will not run c2c's hooks or plugin. */
export function disabled(message: string, remedy: string): Finding[] {
  return [{ status: "failure", code: "DISABLED", message, remedy }];
}
