import assert from "node:assert/strict";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE = fileURLToPath(new URL("../src", import.meta.url));

/** From the top down. A file may import from its own layer and from those below. */
const LAYERS = [
  ["cli", "mcp", "attach", "dashboard", "demo"],
  ["operations"],
  ["doctor"],
  ["delivery", "install", "supervisor", "relay", "mission"],
  ["identity"],
  ["broker"],
];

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

function layerOf(file: string) {
  return LAYERS.findIndex((folders) => folders.includes(file.split("/")[0]));
}

function filesWith(pattern: RegExp) {
  return [...GRAPH.keys()].filter((file) => pattern.test(Deno.readTextFileSync(`${SOURCE}/${file}`)));
}

Deno.test("every folder has a layer, and no import points up", () => {
  assert.ok(GRAPH.size > 300);
  assert.deepEqual([...GRAPH.keys()].filter((file) => /^(?!clients\/).*\//.test(file) && layerOf(file) < 0), []);
  assert.deepEqual(EDGES.filter(([from, to]) => layerOf(to) >= 0 && layerOf(to) < layerOf(from)), []);
});

Deno.test("the files beside the layers import from none", () => {
  assert.deepEqual(EDGES.filter(([from, to]) => !from.includes("/") && to.includes("/")), []);
});

Deno.test("only the top two layers know the list of clients, and nothing else knows a client", () => {
  const isAllowed = ([from, to]: string[]) =>
    to === "clients/mod.ts"
      ? [0, 1].includes(layerOf(from))
      : from === "clients/mod.ts" || to.startsWith(from.split("/", 2).join("/"));
  assert.deepEqual(EDGES.filter((edge) => edge[1].startsWith("clients/") && !isAllowed(edge)), []);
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

Deno.test("SQL is only in the broker and the relay's storage, but for reading a client's own database", () => {
  const files = filesWith(/\b(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA)\b/);
  assert.deepEqual(files.filter((file) => !/^(broker|relay\/storage)\//.test(file)), [
    "clients/hermes/mission_proof.ts",
  ]);
});

Deno.test("the command line and the dashboard reach the store only through operations", () => {
  assert.deepEqual(filesWith(/\bcall\.store\b/).filter((file) => /^(cli|dashboard)\//.test(file)), []);
});

Deno.test("no open file is asked for its status or given times, which Deno refuses behind a link", () => {
  assert.deepEqual(filesWith(/(?<!Deno|`file)\.(stat|utime)(Sync)?\(/), []);
});
