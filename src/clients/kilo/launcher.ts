import type { Launch, Launcher } from "../../supervisor/launcher.ts";
import { prepare } from "../opencode/launcher.ts";
import { KILO, WITHOUT_DAEMON } from "./mod.ts";

/** Runs Kilo as a managed instance. Its plugin does the delivering. */
export const launcher: Launcher = {
  program: "kilo",
  flags: { agent: { value: "NAME", help: "The Kilo agent to begin with, such as plan", isKept: true } },
  grants: {
    trust: "needs nothing: Kilo does not ask",
    edits:
      "needs nothing: Kilo edits files in its folder unless your own rules say otherwise, and asks before commands",
  },
  lendsPlugin: true,
  prepare(request): Launch {
    const { args, env } = prepare(KILO, request);
    return { args, env: { ...env, ...WITHOUT_DAEMON } };
  },
};
