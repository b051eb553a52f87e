import process from "node:process";

/** OpenCode, or a fork of it. */
interface Host {
  name: string;
  title: string;
  variablePrefix: string;
  /** A message that is added during a turn is kept from the model until that turn has ended. */
  queuesMessages?: boolean;
}

/**
 * The program that has loaded the plugin. Kilo's users copy or link their OpenCode folder, so the install does not tell.
 * Either may inherit the other's variables, but only Kilo's own process has its pid.
 */
export const HOST: Host = process.env.KILO_PID === String(process.pid)
  ? { name: "kilo", title: "Kilo", variablePrefix: "KILO", queuesMessages: true }
  : { name: "opencode", title: "OpenCode", variablePrefix: "OPENCODE" };
