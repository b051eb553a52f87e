import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { reference, REFERENCE_FILE } from "../../scripts/reference.ts";
import { PAGES, PROJECT } from "./manual.ts";

Deno.test("the reference is what `deno task reference` would write", async () => {
  assert.equal(Deno.readTextFileSync(REFERENCE_FILE), await reference());
});

Deno.test("every link in the manual and the changelog leads to a file and a heading, and every page is linked to", () => {
  const anchorsOf = (page: string) =>
    [...(PAGES.get(page) ?? "").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-")
    );
  const broken: string[] = [], unlinked = new Set([...PAGES.keys()].filter((page) => page !== "README.md"));
  const changelog = ["CHANGELOG.md", Deno.readTextFileSync(join(PROJECT, "CHANGELOG.md"))];
  for (const [page, text] of [...PAGES, changelog]) {
    for (const [, file, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      if (target !== page) unlinked.delete(target);
      if (!existsSync(join(PROJECT, target)) || (anchor && !anchorsOf(target).includes(anchor))) {
        broken.push(`${page}: ${file}#${anchor}`);
      }
    }
  }
  assert.deepEqual([broken, [...unlinked]], [[], []]);
});
