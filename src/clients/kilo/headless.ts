import type { HeadlessAdapter } from "../../supervisor/jobs/headless.ts";
import { adapter as openCode } from "../opencode/headless.ts";
import { WITHOUT_DAEMON } from "./mod.ts";

/** `kilo run`, which refuses whatever it would ask about. */
export const adapter: HeadlessAdapter = {
  ...openCode,
  plan: (run) => ({ ...openCode.plan(run), env: WITHOUT_DAEMON }),
};
