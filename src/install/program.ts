import { exists, makePrivateFolder, namesIn, readText, removeFile, syncPath, writeDurably } from "../platform/files.ts";
import { launcherScript } from "../platform/launcher_script.ts";
import { codeFolder, MCP_LINK, RUNTIME_FOLDER, selfCommand } from "../platform/self.ts";
import { unlessMissing, UserError } from "../util/errors.ts";
import { sha256Hex } from "../util/hash.ts";
import { basename, dirname } from "../util/paths.ts";
import { backupPath } from "./_backup.ts";
import { attempt, makeLink, realPath } from "./_disk.ts";
import type { Change } from "./plan.ts";

// Beside `c2c`, a bundle gets `.c2c-runtime/{c2c, lib/}`. Each build and each Deno has its own name under `lib`, so
// that replacing the launcher is the one step of an upgrade, and processes that are running keep their code.

// Matches the names that c2c creates under `lib`: a Deno binary, a build, or a build's cache or temporary copy.
const IN_LIB = /^(deno-\d[\w.+-]*|[\da-f]{12}(\.[\w.-]+)?)$/;
// The launcher's last line is a checksum of the rest, which reveals whether the launcher has been edited.
const CHECKSUM = /^# sha256 ([\da-f]{64})\n/m;

/** One change to the disk, and how to make it. */
export interface ProgramStep extends Change {
  apply(): void;
}

/** What `selfCommand` will return in a copy of this c2c that is installed in `folder`. */
export function installedCommand(folder: string): string[] {
  return [Deno.build.standalone ? `${folder}/c2c` : `${folder}/${RUNTIME_FOLDER}/c2c`];
}

/** The folder that this c2c was installed into, or `undefined` if it is not an installed copy. */
export function ownFolder(): string | undefined {
  const [program = ""] = selfCommand();
  const home = dirname(linkTarget(program) ? realPath(program) : program);
  const folder = basename(home) === RUNTIME_FOLDER ? dirname(home) : home;
  return isInstalledIn(folder) ? folder : undefined;
}

/** What it takes to put the running c2c into `folder`. Anything else that is in its way is copied to `backups`. */
export function programSteps(folder: string, backups: string): ProgramStep[] {
  if (selfCommand().length > 1) {
    throw new UserError("Cannot copy a c2c that runs from source: run `deno task install` in its repository");
  }
  return attempt(
    "read",
    folder,
    () =>
      [...Deno.build.standalone ? binarySteps(folder) : bundleSteps(folder), ...link(`${folder}/${MCP_LINK}`, "c2c")]
        .map((step) => withBackupIfForeign(step, { folder, backups })),
  );
}

/** What it takes to remove a copy that {@link programSteps} made. Any other program of that name is left. */
export function removalSteps(folder: string, backups: string): ProgramStep[] {
  if (!isInstalledIn(folder)) return [];
  const program = `${folder}/c2c`, runtime = `${folder}/${RUNTIME_FOLDER}`;
  const kept = { action: "unchanged", isKept: true, note: "Kept your file", apply(): void {} } as const;
  return [
    ...removal(program).map((step) => isForeign(program, folder) ? { ...step, ...kept } : step),
    ...removal(`${runtime}/c2c`).map((step) => withBackupIfForeign(step, { folder, backups })),
    ...libRemoval(folder),
    ...holdsOnly(runtime, (name) => name === "c2c" || (name === "lib" && holdsOnly(`${runtime}/lib`, isInLib)))
      ? removal(runtime)
      : [],
    ...removal(`${folder}/${MCP_LINK}`),
  ];
}

/** Makes the changes, in order. */
export function applySteps(steps: readonly ProgramStep[]): void {
  for (const { path, apply } of steps) attempt("write", path, apply);
}

function isInstalledIn(folder: string): boolean {
  return linkTarget(`${folder}/${MCP_LINK}`) === "c2c";
}

/** Whether what lies at one of the program's paths is not as an install left it. */
function isForeign(path: string, folder: string): boolean {
  const target = linkTarget(path);
  if (!entryAt(path)) return false;
  if (path === `${folder}/${MCP_LINK}`) return target !== "c2c";
  if (path === `${folder}/c2c`) {
    return target ? target !== `${RUNTIME_FOLDER}/c2c` : !isInstalledIn(folder) || isScript(path);
  }
  if (path !== `${folder}/${RUNTIME_FOLDER}/c2c` || target) return false;
  const text = readText(path)!, checksum = CHECKSUM.exec(text)?.[1];
  return checksum !== undefined && checksum !== sha256Hex(text.replace(CHECKSUM, ""));
}

function isScript(path: string): boolean {
  using file = Deno.openSync(path);
  const start = new Uint8Array(2);
  file.readSync(start);
  return new TextDecoder().decode(start) === "#!";
}

function withBackupIfForeign(step: ProgramStep, { folder, backups }: { folder: string; backups: string }): ProgramStep {
  const { path } = step;
  if (!isForeign(path, folder)) return step;
  if (entryAt(path)!.isDirectory) {
    throw new UserError(`Cannot write "${path}": a folder is there. Move it away, then run the command again`);
  }
  const backup = backupPath(path, { folder: backups, isFree: (name) => !entryAt(name) }), target = linkTarget(path);
  const apply = (): void => {
    makePrivateFolder(backups);
    if (target) writeDurably(backup, new TextEncoder().encode(target));
    else Deno.copyFileSync(path, backup);
    [backup, backups].forEach(syncPath);
    step.apply();
  };
  const note = target ? `It was a link to ${target}` : "It was not as `c2c install self` wrote it";
  return { ...step, note, backups: [backup], apply };
}

function libRemoval(folder: string): ProgramStep[] {
  const lib = `${folder}/${RUNTIME_FOLDER}/lib`;
  return holdsOnly(lib, isInLib) ? removal(lib) : namesIn(lib).filter(isInLib).flatMap((n) => removal(`${lib}/${n}`));
}

function holdsOnly(folder: string, isOurs: (name: string) => boolean): boolean {
  return namesIn(folder).every(isOurs);
}

function isInLib(name: string): boolean {
  return IN_LIB.test(name);
}

function binarySteps(folder: string): ProgramStep[] {
  const launcher = `${folder}/${RUNTIME_FOLDER}/c2c`;
  // Clients that were set up by a bundle still call its launcher, so the launcher becomes a link to the binary.
  const handOver = exists(launcher) ? [...link(launcher, "../c2c"), ...libRemoval(folder)] : [];
  return [...copy(Deno.execPath(), `${folder}/c2c`), ...handOver];
}

function bundleSteps(folder: string): ProgramStep[] {
  const code = dirname(codeFolder());
  const files = filesBelow(code), lib = `${folder}/${RUNTIME_FOLDER}/lib`, launcher = `${folder}/${RUNTIME_FOLDER}/c2c`;
  const digest = nativeSha256Hex(files.map((file) => `${file}\0${readText(`${code}/${file}`)}`).join("\0"));
  const [deno, newCode] = [`${lib}/deno-${Deno.version.deno}`, `${lib}/${digest.slice(0, 12)}`];
  const script = launcherScript({ deno, lib: newCode }), text = `${script}# sha256 ${sha256Hex(script)}\n`;
  const old = linkTarget(launcher) ? undefined : readText(launcher);
  const unused = namesIn(lib).filter(isInLib).filter((name) =>
    ![text, old].some((script) => script?.includes(`/lib/${name}`))
  );
  return [
    ...copy(Deno.execPath(), deno),
    ...(exists(newCode) ? [] : [replacement(newCode, "folder", (draft) => {
      for (const file of files) {
        Deno.mkdirSync(dirname(`${draft}/${file}`), { recursive: true });
        writeDurably(`${draft}/${file}`, Deno.readFileSync(`${code}/${file}`), 0o644);
      }
    })]),
    ...(text === old ? [] : [
      replacement(launcher, "file", (draft) => writeDurably(draft, new TextEncoder().encode(text), 0o755)),
      ...unused.flatMap((name) => removal(`${lib}/${name}`)),
    ]),
    ...link(`${folder}/c2c`, `${RUNTIME_FOLDER}/c2c`),
  ];
}

function filesBelow(folder: string): string[] {
  return namesIn(folder).flatMap((name) =>
    Deno.statSync(`${folder}/${name}`).isDirectory
      ? filesBelow(`${folder}/${name}`).map((file) => `${name}/${file}`)
      : name
  );
}

function copy(source: string, path: string): ProgramStep[] {
  if (!linkTarget(path) && hasSameBytes(source, path)) return [];
  return [replacement(path, "file", (draft) => {
    Deno.copyFileSync(source, draft);
    Deno.chmodSync(draft, 0o755);
    syncPath(draft);
  })];
}

function link(path: string, target: string): ProgramStep[] {
  if (linkTarget(path) === target) return [];
  return [{ ...replacement(path, "link", (draft) => makeLink(target, draft)), after: target }];
}

/** Builds the entry under a temporary name and renames it into place, so that no program sees it half written. */
function replacement(path: string, kind: Change["kind"], make: (draft: string) => void): ProgramStep {
  const apply = (): void => {
    const draft = `${path}.${crypto.randomUUID()}.tmp`;
    Deno.mkdirSync(dirname(path), { recursive: true });
    try {
      make(draft);
      Deno.renameSync(draft, path);
    } finally {
      unlessMissing(() => Deno.removeSync(draft, { recursive: true }));
    }
    syncPath(dirname(path));
  };
  return { path, kind, action: entryAt(path) ? "update" : "create", apply };
}

function removal(path: string): ProgramStep[] {
  const entry = entryAt(path);
  if (!entry) return [];
  const apply = (): void => entry.isDirectory ? Deno.removeSync(path, { recursive: true }) : removeFile(path);
  return [{ path, kind: entry.isDirectory ? "folder" : "file", action: "remove", apply }];
}

function hasSameBytes(source: string, path: string): boolean {
  if (entryAt(path)?.size !== Deno.statSync(source).size) return false;
  return nativeSha256Hex(Deno.readFileSync(source)) === nativeSha256Hex(Deno.readFileSync(path));
}

// A JavaScript loop over megabytes takes seconds without V8's optimising compilers. The module is loaded here because a
// static import would slow down `--help`.
function nativeSha256Hex(data: string | Uint8Array): string {
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(data).digest("hex");
}

function entryAt(path: string): Deno.FileInfo | undefined {
  return unlessMissing(() => Deno.lstatSync(path));
}

function linkTarget(path: string): string | undefined {
  return entryAt(path)?.isSymlink ? Deno.readLinkSync(path) : undefined;
}
