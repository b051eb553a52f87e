import { dirname } from "node:path";
import { pathsUnder } from "../support/layout.ts";

/** Every path below a folder, with a file's text or a link's target. */
export function snapshot(folder: string): Record<string, string> {
  return Object.fromEntries(
    pathsUnder(folder).map((path) => {
      const { isSymlink, isFile } = Deno.lstatSync(path);
      return [path, isSymlink ? `-> ${Deno.readLinkSync(path)}` : isFile ? Deno.readFileSync(path).toBase64() : "/"];
    }),
  );
}

/** Writes a file, and the folders above it. */
export function put(path: string, text: string) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text);
}
