import type { Check, Examination, Finding } from "../../doctor/check.ts";
import { readText } from "../../files.ts";
import { piFolder } from "./mod.ts";

// As a package's source: `npm:pi-c2c`, with a version, or a repository or a folder of that name.
const PUBLIC_PACKAGE = /"((?:[^"]*[:/])?pi-c2c(?:[@.][^"]*)?)"/;

/** What `doctor` looks at for pi, besides the drift of its files. */
export const checks: readonly Check[] = [{ name: "pi-public-extension", run: checkPublicExtension }];

function checkPublicExtension({ context }: Examination): Finding[] {
  const places = [{ folder: piFolder(context.env), flag: "" }, { folder: `${context.cwd}/.pi`, flag: " -l" }];
  return places.flatMap(({ folder, flag }): Finding[] => {
    const path = `${folder}/settings.json`;
    const source = readText(path)?.match(PUBLIC_PACKAGE)?.[1];
    if (!source) return [];
    return [{
      status: "warning",
      message: `${path} loads pi-c2c, so c2c's own extension stays off. pi-c2c loses mail to Esc, and ignores dnd`,
      remedy: `Run \`pi remove${flag} ${source}\`, then \`c2c install pi\``,
    }];
  });
}
