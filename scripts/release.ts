import { createHash } from "node:crypto";
import { join } from "node:path";
import { namesIn } from "../src/platform/files.ts";
import { PROJECT, run } from "./run.ts";

/** Where archives go unless another folder is given. */
export const RELEASE_FOLDER = join(PROJECT, "dist/release");

/**
 * Adds `NAME.tar.gz` to a release, and brings the release's `SHA256SUMS` up to date. `fill` makes the archive's one
 * folder, `c2c`, in which `c2c` is the program. It gives the archive's path.
 */
export async function addArchive(
  release: string,
  { name, fill }: { name: string; fill: (folder: string) => Promise<void> },
): Promise<string> {
  const archive = join(release, `${name}.tar.gz`);
  const work = await Deno.makeTempDir({ prefix: "c2c-archive-" });
  try {
    await Deno.mkdir(join(work, "c2c"));
    await fill(join(work, "c2c"));
    await Deno.mkdir(release, { recursive: true });
    await run("tar", ["-czf", archive, "-C", work, "c2c"]);
  } finally {
    await Deno.remove(work, { recursive: true });
  }
  const sums = namesIn(release).filter((file) => file.endsWith(".tar.gz"))
    .map((file) => `${createHash("sha256").update(Deno.readFileSync(join(release, file))).digest("hex")}  ${file}\n`);
  await Deno.writeTextFile(join(release, "SHA256SUMS"), sums.join(""));
  return archive;
}
