import { basename } from "node:path";
import { countTokens } from "gpt-tokenizer";
import type { ModelRequest } from "../../../test/rig/model.ts";
import type { CountedClient, Site } from "./site.ts";

/** What each client itself writes around a hook's or a plugin's text. */
const WRAPPING: Record<CountedClient, RegExp[]> = {
  claude: [
    // The notification of a background hook, but for its summary and its text, which the hook's author chose.
    /<system-reminder>\n\[SYSTEM NOTIFICATION[^]*?<summary>/g,
    /<\/summary>\n<\/task-notification>\n<system-reminder>/g,
    /\n+&lt;\/system-reminder&gt;/g,
    // Claude Code escapes this tag in a hook's text, so a whole one is its own.
    /\n?<\/?system-reminder>/g,
    /\w+ hook additional context: /g,
  ],
  codex: [],
  opencode: [],
  pi: [],
};

/** All that a model reads in a request: its prompts, and its tools as JSON. */
export function textOf(site: Site, { full, body }: ModelRequest): string {
  return withPlainPaths(site, `${full}\n${JSON.stringify((body as { tools?: unknown }).tools ?? [])}`);
}

/** A text with the site's random folder made the same in every site. */
export function withPlainPaths({ world }: Site, text: string): string {
  return text.replaceAll(Deno.realPathSync(world.home), "/home/ann").replaceAll(world.home, "/home/ann")
    .replaceAll(basename(world.dir), "site");
}

/** The tokens of a text that brought mail, less those of the bodies. */
export function tokensAround(text: string, bodies: readonly string[]): number {
  return bodies.reduce((count, body) => count - countTokens(body), countTokens(text));
}

/** A text that brought mail, less the client's own wrapping. Whatever is not known to be that counts as the tool's. */
export function unwrapped(text: string, client: CountedClient): string {
  return WRAPPING[client].reduce((rest, pattern) => rest.replace(pattern, ""), text).trim();
}
