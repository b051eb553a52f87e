import assert from "node:assert/strict";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE = fileURLToPath(new URL("../src", import.meta.url));

/** From the top down. A file may import from its own folder and from those below. */
const FOLDERS =
  `cli demo mcp attach dashboard phone clients operations client_api doctor team supervisor repository install monitor
  mission relay delivery coordination identity store platform util`.split(/\s+/);

/** A client that is a fork of another may build on that one's folder. */
const FORKS: Record<string, string> = { "clients/kilo": "clients/opencode" };

/** Deno's own view of what each file in `src` imports. */
async function importsOf(entry: string) {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json", entry] }).output();
  const nameOf = (url?: string) => url?.startsWith("file:") ? relative(SOURCE, fileURLToPath(url)) : "..";
  const graph = new Map<string, { file: string; isLoadedFirst: boolean }[]>();
  for (const { specifier, dependencies = [] } of JSON.parse(new TextDecoder().decode(stdout)).modules) {
    if (nameOf(specifier).startsWith("..")) continue;
    const imports = dependencies.map(({ code, type, isDynamic }) => ({
      file: nameOf((code ?? type).specifier),
      isLoadedFirst: Boolean(code) && !isDynamic,
    }));
    graph.set(nameOf(specifier), imports.filter(({ file }) => !file.startsWith("..")));
  }
  return graph;
}

const GRAPH = await importsOf(`${SOURCE}/../main.ts`);
const EDGES = [...GRAPH].flatMap(([from, imports]) => imports.map(({ file }) => [from, file]));

function rankOf(file: string) {
  return FOLDERS.indexOf(file.split("/")[0]);
}

function filesWith(pattern: RegExp) {
  return [...GRAPH.keys()].filter((file) => pattern.test(Deno.readTextFileSync(`${SOURCE}/${file}`)));
}

Deno.test("src holds only folders, each has its place in the order, and no import points up", () => {
  assert.ok(GRAPH.size > 300);
  assert.deepEqual([...Deno.readDirSync(SOURCE)].map(({ name }) => name).sort(), FOLDERS.toSorted());
  assert.deepEqual(EDGES.filter(([from, to]) => rankOf(to) < rankOf(from)), []);
});

Deno.test("front ends know the list of clients, and nothing else knows a client", () => {
  const clientOf = (file: string) => file.split("/", 2).join("/");
  const isAllowed = ([from, to]: string[]) =>
    to === "clients/mod.ts"
      ? rankOf(from) < rankOf(to)
      : from === "clients/mod.ts" || [clientOf(from), FORKS[clientOf(from)]].includes(clientOf(to));
  assert.deepEqual(EDGES.filter((edge) => edge[1].startsWith("clients/") && !isAllowed(edge)), []);
  assert.deepEqual(EDGES.filter(([from, to]) => from.startsWith("clients/") && to.startsWith("operations/")), []);
});

Deno.test("a file whose name starts with _ is private to its folder", () => {
  assert.deepEqual(EDGES.filter(([from, to]) => to.includes("/_") && !from.startsWith(to.split("/_")[0])), []);
});

Deno.test("no file is loaded before itself", () => {
  const cycles: string[] = [], cleared = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) return void cycles.push([...path.slice(path.indexOf(file)), file].join(" > "));
    if (cleared.has(file)) return;
    for (const next of GRAPH.get(file) ?? []) if (next.isLoadedFirst) visit(next.file, [...path, file]);
    cleared.add(file);
  };
  for (const file of GRAPH.keys()) visit(file, []);
  assert.deepEqual(cycles, []);
});

Deno.test("SQL is only in the store and the relay's storage, but for reading a client's own database", () => {
  const files = filesWith(/\b(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA)\b/);
  assert.deepEqual(files.filter((file) => !/^(store|relay\/storage)\//.test(file)), [
    "clients/hermes/launcher.ts",
    "clients/hermes/mission_proof.ts",
  ]);
});

Deno.test("no query takes all the columns of one table among others, which Deno shifts once a column is added", () => {
  assert.deepEqual(filesWith(/[`"](SELECT )?\w+\.\*, /), []);
});

Deno.test("only the runner stores turn state, and only one file each runs ps and git", () => {
  assert.deepEqual(filesWith(/(?<!function )\bsaveTurn\(/), ["delivery/turn/runner.ts"]);
  assert.deepEqual(filesWith(/[[(]"ps"/), ["platform/processes.ts"]);
  assert.deepEqual(filesWith(/[[(]"git"/), ["platform/git.ts"]);
});

Deno.test("the command line and the dashboard reach the store only through operations", () => {
  assert.deepEqual(filesWith(/\bcall\.store\b/).filter((file) => /^(cli|dashboard)\//.test(file)), []);
});

Deno.test("no open file is asked for its status or given times, which Deno refuses behind a link", () => {
  assert.deepEqual(filesWith(/(?<!Deno|`file)\.(stat|utime)(Sync)?\(/), []);
});
