// Takes about 15 s on 0.7 cores.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Config } from "./_config.ts";
import { Home, hookEdit } from "./_testing.ts";
import { fingerprint, isEmpty, isTable, valueAt } from "./_values.ts";
import { install, previewInstall, renderDiff, uninstall } from "./mod.ts";
import type { Edit } from "./plan.ts";

type Table = Record<string, unknown>;
type Format = "json" | "toml" | "yaml";

const scalar = fc.oneof(fc.integer(), fc.boolean(), fc.constantFrom("", "a, b", "# no", "// no ]", '"\\\n', "😀é"));
const extras = fc.dictionary(
  fc.constantFrom("k", "b.c", "😀", "constructor"),
  fc.oneof(scalar, fc.array(scalar, { maxLength: 2 })),
);
const some = (model: Record<string, fc.Arbitrary<unknown>>) =>
  fc.tuple(extras, fc.record(model, { requiredKeys: [] })).map(([a, b]): Table => ({ ...a, ...b }));
const handler = fc.record({ command: fc.constantFrom("mine", "other", "c2c hook") });
const group = fc.record({ matcher: fc.constant("*"), hooks: fc.array(handler, { maxLength: 3 }) }, {
  requiredKeys: ["hooks"],
});
const document = some({
  hooks: some({ Stop: fc.array(group, { maxLength: 3 }), Start: fc.constant([{ hooks: [{ command: "mine" }] }]) }),
  box: some({ roots: fc.uniqueArray(fc.constantFrom("/a", "/b", "/c2c")) }),
  mcp: some({ c2c: some({ on: fc.boolean(), env: extras }) }),
  flag: scalar,
});
const style = fc.record({
  indent: fc.constantFrom("\t", "  ", "    "),
  eol: fc.constantFrom("\n", "\r\n"),
  bom: fc.constantFrom("", "\uFEFF"),
  finalNewline: fc.boolean(),
  // Decides, place by place, about comments, line breaks, trailing commas and the form of a table.
  coins: fc.array(fc.boolean(), { minLength: 7, maxLength: 23 }),
});
type Style = typeof style extends fc.Arbitrary<infer T> ? T : never;

function save(root: Table, format: Format, { indent, eol, bom, finalNewline, coins }: Style): string {
  let tosses = 0;
  const toss = () => coins[tosses++ % coins.length];
  const note = () => toss() ? ` ${format === "json" ? "//" : "#"} note${tosses}, ]` : "";
  const inline = (value: unknown, outer = ""): string => {
    if (typeof value !== "object") return JSON.stringify(value);
    const [open, close] = Array.isArray(value) ? "[]" : "{}";
    const label = (key: string) => open === "[" ? "" : JSON.stringify(key) + (format === "toml" ? " = " : ": ");
    const items = Object.entries(value!).map(([key, child]) => label(key) + inline(child, outer + indent));
    if (toss() || (format === "toml" && open === "{")) return open + items.join(", ") + close;
    const lines = items.map((item, i) =>
      `${outer}${indent}${item}${i < items.length - 1 || toss() ? "," : ""}${note()}\n`
    );
    return `${open}${note()}\n${lines.join("")}${outer}${close}`;
  };
  const section = (table: Table, at: string[]): string => {
    let pairs = "", below = "";
    for (const [name, value] of Object.entries(table)) {
      const key = JSON.stringify(name), path = [...at, key];
      if (isTable(value) && toss()) {
        const body = section(value, path);
        below += (body.startsWith("\n[") && toss() ? "" : `\n[${path.join(".")}]${note()}\n`) + body;
      } else if (Array.isArray(value) && isTable(value[0]) && toss()) {
        below += value.map((item) => `\n[[${path.join(".")}]]${note()}\n${section(item, path)}`).join("");
      } else if (isTable(value) && !isEmpty(value) && !toss()) {
        for (const [k, child] of Object.entries(value)) pairs += `${key}.${JSON.stringify(k)} = ${inline(child)}\n`;
      } else pairs += `${at.length > 0 ? indent : ""}${key} = ${inline(value)}${note()}\n`;
    }
    return pairs + below;
  };
  const step = indent.replace("\t", "   ");
  const block = (value: object, outer: string): string =>
    Object.entries(value).map(([name, child]) => {
      const isItem = Array.isArray(value);
      const label = outer + (isItem ? "-" : `${/^\w+$/.test(name) && name !== "on" ? name : JSON.stringify(name)}:`);
      if (typeof child === "string" && /^[#a]/.test(child) && toss()) return `${label} |-\n${outer}${step}${child}\n`;
      if (typeof child !== "object" || isEmpty(child) || (toss() && toss())) {
        return `${label} ${inline(child, `${outer} `).replaceAll("\t", step)}${note()}\n`;
      }
      if (isItem && toss()) return `${label} ${block(child, `${outer}  `).trimStart()}`;
      return `${label}${note()}\n${block(child, !isItem && Array.isArray(child) && toss() ? outer : outer + step)}`;
    }).join("");
  const text = format === "json" ? `${inline(root)}\n` : format === "toml" ? section(root, []) : block(root, "");
  return bom + (finalNewline ? text : text.trimEnd()).replaceAll("\n", eol);
}

const server = { command: "c2c", args: ["mcp"], env: { A: "1" }, on: false };
const edits = (binary: string): Edit[] => [
  hookEdit(binary),
  { type: "items", at: ["box", "roots"], items: ["/c2c"] },
  { type: "set", at: ["mcp", "c2c"], value: server },
  { type: "set", at: ["hooks", "state", "/h:0:0", "hash"], value: binary },
  { type: "set", at: ["flag"], value: true, ifAbsent: true },
];

// Upstream's handlers come back when the user has changed the file, but not always to the same place.
function meaning(root: unknown): string {
  const { hooks, ...rest } = root as { hooks?: { Stop?: { matcher?: string; hooks: Table[] }[] } };
  const handlers = (hooks?.Stop ?? []).flatMap((group) => group.hooks.map((h) => `${group.matcher} ${h.command}`));
  const theirs = handlers.filter((text) => !text.includes("c2c")),
    old = handlers.filter((text) => text.includes("c2c"));
  return fingerprint(filled({ ...rest, hooks: { ...hooks, Stop: [...theirs, ...new Set(old.sort())] } }));
}

// Saved anew as TOML, a table or an array that only our entries fill is no longer written out, and goes with them.
function filled(value: unknown): unknown {
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, filled(child)]);
  return Object.fromEntries(entries.filter(([, child]) => !isEmpty(child)));
}

for (const format of ["json", "toml", "yaml"] as const) {
  const name = `config.${format}`, runs = { seed: 20, numRuns: 50 };
  const parse = (text: string) => new Config(text, { type: format, path: name }).get([]);

  Deno.test(`Any ${format} config keeps its style, settles at once and comes back byte for byte`, async () => {
    await fc.assert(
      fc.property(document, style, (root, style) => {
        const before = save(root, format, style);
        using home = new Home({ [name]: before });
        install(home.editing(name, ...edits("/old/c2c")), home.installation);
        const plan = home.editing(name, ...edits("/new/c2c"));
        install(plan, home.installation);
        const text = home.read(name), installed = parse(text);
        assert.deepEqual(text.match(/[\w/]*c2c hook/g), ["/new/c2c hook"]);
        assert.equal(valueAt(installed, ["mcp", "c2c", "env", "A"]), "1");
        assert.equal(text.startsWith("\uFEFF"), style.bom !== "");
        if (before.includes("\n")) {
          assert.doesNotMatch(text, style.eol === "\n" ? /\r/ : /[^\r]\n/);
          assert.equal(text.endsWith("\n"), style.finalNewline);
        }
        assert.equal(renderDiff(previewInstall(plan, home.installation)), "");
        uninstall(plan, home.installation);
        assert.equal(home.read(name), before);
      }),
      runs,
    );
  });

  Deno.test(`Any ${format} config that the user saves anew loses only what was installed`, async () => {
    await fc.assert(
      fc.property(document, style, style, fc.boolean(), (root, first, second, isUpgraded) => {
        using home = new Home({ [name]: save(root, format, first) });
        install(home.editing(name, ...edits("/old/c2c")), home.installation);
        home.write(name, save({ ...parse(home.read(name)) as Table, added: [1] }, format, second));
        const plan = home.editing(name, ...edits(isUpgraded ? "/new/c2c" : "/old/c2c"));
        install(plan, home.installation);
        uninstall(plan, home.installation);
        assert.equal(meaning(parse(home.read(name))), meaning({ ...root, added: [1] }));
      }),
      runs,
    );
  });

  Deno.test(`Any ${format} config keeps its comments and the user's new one through both directions`, async () => {
    await fc.assert(
      fc.property(document, style, (root, style) => {
        delete root.hooks;
        delete root.mcp;
        const before = save(root, format, { ...style, bom: "" }),
          comment = `${format === "json" ? "//" : "#"} new${style.eol}`;
        using home = new Home({ [name]: before });
        const plan = home.editing(name, ...edits("/bin/c2c"));
        install(plan, home.installation);
        assert.deepEqual(home.read(name).match(/note\d+/g), before.match(/note\d+/g));
        home.write(name, comment + home.read(name));
        uninstall(plan, home.installation);
        assert.equal(home.read(name).replace(/\s/g, ""), (comment + before).replace(/\s/g, ""));
      }),
      runs,
    );
  });
}
