import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

const inDocs = readdirSync(join(PROJECT, "docs"), { recursive: true, encoding: "utf8" }).map((path) => `docs/${path}`);

/** Every page, by its path in the repository. */
export const PAGES = new Map(
  ["README.md", ...inDocs].filter((path) => path.endsWith(".md")).sort()
    .map((path) => [path, Deno.readTextFileSync(join(PROJECT, path))]),
);

/** A page's shell commands in order, without their comments. */
export function examplesIn(page: string): string[] {
  return [...PAGES.get(page)!.matchAll(/^```sh\n([^]*?)^```/gm)]
    .flatMap(([, block]) => block.replace(/\\\n\s*/g, "").trim().split("\n")).map((line) =>
      line.replace(/\s+# .*/, "")
    );
}
