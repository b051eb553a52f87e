/** Where the plugin lies in a config folder, c2c's own and upstream's alike. */
export const PLUGIN_FILE = "plugins/c2c.ts";

/** Whether this is the text of upstream's plugin, of any version. */
export function isUpstreamsPlugin(text: string): boolean {
  return /\bC2CDelivery\b|drain-inbox-to-spool/.test(text);
}
