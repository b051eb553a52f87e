import { matchesGlob } from "node:path";
import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { readConfig } from "../../install/mod.ts";
import { readText } from "../../platform/files.ts";
import { UserError } from "../../util/errors.ts";
import { resolve } from "../../util/paths.ts";
import { piFolder } from "./mod.ts";

const ENTRY = "extensions/c2c/index.ts";
// As a package's source: `npm:pi-c2c`, with a version, or a repository or a folder of that name.
const PUBLIC_PACKAGE = /"((?:[^"]*[:/])?pi-c2c(?:[@.][^"]*)?)"/;

/** What `doctor` looks at for pi, besides the drift of its files. */
export const checks: readonly Check[] = [
  { name: "pi-public-extension", run: checkPublicExtension },
  { name: "pi-extension-enabled", run: checkExtensionEnabled },
];

function checkPublicExtension({ context }: CheckContext): Finding[] {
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

function checkExtensionEnabled({ context, installations }: CheckContext): Finding[] {
  if (installations.length === 0) return [];
  const folder = resolve(context.cwd, piFolder(context.env)), path = `${folder}/settings.json`;
  let rules: string[];
  try {
    rules = [readConfig(path, "json").extensions ?? []].flat().map(String);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const message = `${path} cannot be read as JSON, so it may be switching c2c's extension off`;
    return [{ status: "warning", message, remedy: "Correct that file, then run `c2c doctor` again" }];
  }
  const names = [ENTRY, `${folder}/${ENTRY}`];
  const exact = (sign: string): string | undefined =>
    rules.find((rule) => rule[0] === sign && names.includes(rule.slice(1).replace(/^\.\//, "")));
  const isExcludedBy = (rule: string): boolean =>
    rule[0] === "!" && [...names, "index.ts"].some((name) => matchesGlob(name, rule.slice(1)));
  const rule = exact("-") ?? (exact("+") ? undefined : rules.find(isExcludedBy));
  if (!rule) return [];
  const message = `${JSON.stringify(rule)} in ${path} switches c2c's extension off`;
  return disabled(message, "Switch it on in `pi config`, then /reload");
}
