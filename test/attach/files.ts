import { dirname } from "node:path";
import { pathsUnder, unlessGone } from "../support/layout.ts";

/** Every path below a folder, with a file's text or a link's target. */
export function snapshot(folder: string): Record<string, string> {
  const contentOf = (path: string) => {
    const { isSymlink, isFile } = Deno.lstatSync(path);
    return isSymlink ? `-> ${Deno.readLinkSync(path)}` : isFile ? Deno.readFileSync(path).toBase64() : "/";
  };
  return Object.fromEntries(pathsUnder(folder).flatMap((path) => unlessGone(() => [[path, contentOf(path)]]) ?? []));
}

/** Writes a file, and the folders above it. */
export function put(path: string, text: string) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text);
}
