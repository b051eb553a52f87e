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

/** A shell command in the manual, without its comment. */
export interface Example {
  line: string;
  /** What the page shows it printing. A `console` block has that, and an `sh` block has only commands. */
  output?: string;
}

/** A page's shell commands in order. */
export function examplesIn(page: string): Example[] {
  return [...PAGES.get(page)!.matchAll(/^```(sh|console)\n([^]*?)^```/gm)].flatMap(([, language, block]) => {
    const text = block.replace(/\\\n\s*/g, "").trim();
    return text.split(language === "sh" ? "\n" : /^\$ /m).filter(Boolean).map((example) => {
      const [line, ...output] = example.split("\n");
      return { line: line.replace(/\s+# .*/, ""), output: language === "sh" ? undefined : output.join("\n") };
    });
  });
}
