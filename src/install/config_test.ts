import assert from "node:assert/strict";
import { UserError } from "../util/errors.ts";
import { Home, hookEdit, planOf } from "./_testing.ts";
import { install, previewInstall, uninstall } from "./mod.ts";
import type { Edit } from "./plan.ts";

const flag: Edit = { type: "set", at: ["a", "on"], value: true };
const root: Edit = { type: "items", at: ["a", "roots"], items: ["x"] };

const layouts: [name: string, edit: Edit, before: string, after: string][] = [
  ["c.json", flag, "", '{\n  "a": {\n    "on": true\n  }\n}\n'],
  ["c.json", flag, "// only\n", '// only\n{\n  "a": {\n    "on": true\n  }\n}\n'],
  [
    "c.json",
    flag,
    '\uFEFF{\r\n\t"z": 1 // z\r\n}',
    '\uFEFF{\r\n\t"z": 1, // z\r\n\t"a": {\r\n\t\t"on": true\r\n\t}\r\n}',
  ],
  ["c.json", flag, '{\n    "a": {},\n}\n', '{\n    "a": {\n        "on": true\n    },\n}\n'],
  ["c.json", flag, '{"a":{"on":0},"a":{"on":1.0}}', '{"a":{"on":0},"a":{"on":true}}'],
  ["c.json", root, '{ "a": { "roots": ["y" /* , */] } }', '{ "a": { "roots": ["y", "x" /* , */] } }'],
  ["c.toml", flag, "", "[a]\non = true\n"],
  ["c.toml", flag, "\uFEFFz = 1 # z\r\n[a.b]", "\uFEFFz = 1 # z\r\n[a.b]\r\n\r\n[a]\r\non = true"],
  ["c.toml", flag, "[a]\n\tz = 1 # z\n\n# b\n[b]\n", "[a]\n\tz = 1 # z\n\ton = true\n\n# b\n[b]\n"],
  ["c.toml", flag, "a.z = 1\n[b]\n", "a.z = 1\na.on = true\n[b]\n"],
  ["c.toml", flag, "a = { z = '😀' }\n", "a = { z = '😀', on = true }\n"],
  ["c.toml", root, "[a]\nroots = [\n  'y', # y\n]\n", "[a]\nroots = [\n  'y', # y\n  \"x\",\n]\n"],
  ["c.toml", { ...flag, at: ["on"] }, "#:schema s\n[b]\n", "#:schema s\non = true\n[b]\n"],
  ["c.toml", hookEdit(), "", '[[hooks.Stop]]\n\n[[hooks.Stop.hooks]]\ncommand = "/bin/c2c hook"\ntimeout = 5\n'],
];
for (const [name, edit, before, after] of layouts) {
  Deno.test(`install() follows the layout of ${name} holding ${JSON.stringify(before)}`, () => {
    using home = new Home({ [name]: before });
    install(home.editing(name, edit), home.installation);
    assert.equal(home.read(name), after);
    uninstall(home.editing(name, edit), home.installation);
    assert.equal(home.read(name), before);
  });
}

Deno.test("long values, which are set aside during edits, stay byte for byte, and can be edited too", () => {
  const long = `{\r\n\t\t"pad": "$& ${"x".repeat(70_000)}" // why\n\t}`;
  for (const key of ["z", "a"]) {
    const before = `{\r\n\t"y": ${long},\r\n\t"${key}": ${long}\r\n}`;
    using home = new Home({ "c.json": before });
    install(home.editing("c.json", flag), home.installation);
    assert.ok(home.read("c.json").startsWith(`{\r\n\t"y": ${long},`) && home.read("c.json").includes('"on": true'));
    uninstall(home.editing("c.json", flag), home.installation);
    assert.ok(home.read("c.json") === before);
  }
  using home = new Home({ "c.json": `{"z": ${long},\n"a": 1}` });
  assert.throws(() => install(home.editing("c.json", flag), home.installation), /line 4: "a" must be an object/);
});

const faults: [name: string, text: string, message: RegExp][] = [
  ["c.json", '{\n"a": 1\n"b": 2}', /line 3: it is not valid JSON \(comma expected\)/],
  ["c.json", "[]", /line 1: the top level must be an object/],
  ["c.json", '{\n"a": null}', /line 2: "a" must be an object/],
  ["c.json", '{"a": {\n\n"roots": {}}}', /line 3: "a.roots" must be an array/],
  ["c.json", "[".repeat(1e6), /limit of 100 levels/],
  ["c.json", " ".repeat(2 ** 25 + 1), /limit of 32 MiB/],
  ["c.toml", "z = 1\nz = 2\n", /line 2: it is not valid TOML/],
  ["c.toml", "z = 1\n[[a]]\n", /line 2: "a" must be an object/],
  ["c.toml", `z = ${"[".repeat(1e6)}`, /limit of 100 levels/],
  ["c.toml", `z = 1\n${"k.".repeat(1e5)}k = 1`, /line 2: .*limit of 100 levels/],
];
for (const [name, text, message] of faults) {
  Deno.test(`install() touches nothing when ${name} is refused with ${message.source}`, () => {
    using home = new Home({ [name]: text });
    const plan = planOf({ type: "file", path: home.path("new/f"), text: "x" }, ...home.editing(name, root).steps);
    const before = home.tree();
    assert.throws(
      () => install(plan, home.installation),
      (error) => error instanceof UserError && message.test(error.message) && error.message.includes(home.path(name)),
    );
    assert.deepEqual(home.tree(), before);
  });
}

const stop = (...groups: string[][]) => ({
  hooks: { Stop: groups.map((group) => ({ hooks: group.map((command) => ({ command, timeout: 5 })) })) },
});

Deno.test("An old handler is replaced where it stands, beside the user's own", () => {
  const before = JSON.stringify(stop(["mine", "c2c hook"], ["old/c2c hook"], ["last"]));
  using home = new Home({ "c.json": before });
  install(home.editing("c.json", hookEdit()), home.installation);
  assert.deepEqual(JSON.parse(home.read("c.json")), stop(["mine", "/bin/c2c hook"], ["last"]));
  const moved = home.editing("c.json", hookEdit("/moved/renamed"));
  install(moved, home.installation);
  assert.deepEqual(JSON.parse(home.read("c.json")), stop(["mine", "/moved/renamed hook"], ["last"]));
  uninstall(moved, home.installation);
  assert.equal(home.read("c.json"), before);
});

Deno.test("A handler that the user adds to our group is no drift, and outlives ours", () => {
  using home = new Home();
  const plan = home.editing("c.json", hookEdit());
  install(plan, home.installation);
  home.write("c.json", JSON.stringify(stop(["/bin/c2c hook", "mine"])));
  assert.deepEqual(previewInstall(plan, home.installation).map((change) => change.action), ["unchanged"]);
  home.write("c.json", home.read("c.json").replace("5", "9"));
  uninstall(plan, home.installation);
  assert.deepEqual(JSON.parse(home.read("c.json")), stop(["mine"]));
});

Deno.test("uninstall() gives back what the user had, and keeps what they set since", () => {
  using home = new Home({ "c.toml": 'old = "c2c"\n[a]\nroots = ["x"]\non = false\n' });
  const unset: Edit = { type: "unset", at: ["old"], ours: (value) => value === "c2c" };
  const plan = home.editing("c.toml", { ...root, ours: () => true }, flag, { ...flag, at: ["a", "z"] }, unset);
  install(plan, home.installation);
  assert.equal(home.read("c.toml"), '[a]\nroots = ["x"]\non = true\nz = true\n');
  home.write("c.toml", home.read("c.toml").replace("z = true", "z = 7"));
  uninstall(plan, home.installation);
  assert.equal(home.read("c.toml"), 'old = "c2c"\n[a]\nroots = ["x"]\non = false\nz = 7\n');
});

Deno.test("An entry keeps its enabled state through an upgrade, and goes when the plan drops it", () => {
  using home = new Home({ "c.toml": "z = 1\n" });
  const other: Edit = { type: "set", at: ["z"], value: 2, ifAbsent: true };
  const server = (command: string) =>
    home.editing("c.toml", other, { type: "set", at: ["mcp", "c2c"], value: { command, on: false } });
  install(server("a"), home.installation);
  home.write("c.toml", home.read("c.toml").replace("false", "true # yes"));
  install(server("b"), home.installation);
  assert.equal(home.read("c.toml"), 'z = 1\n\n[mcp.c2c]\ncommand = "b"\non = true # yes\n');
  install(home.editing("c.toml", other), home.installation);
  assert.equal(home.read("c.toml"), "z = 1\n # yes\n");
});

Deno.test("A derived step sees where a hook will land, and its earlier result is taken out", () => {
  using home = new Home({ "h.json": JSON.stringify(stop(["mine"])) });
  const plan = planOf(...home.editing("h.json", hookEdit()).steps, ({ parse }) => {
    const groups = (parse(home.path("h.json"), "json") as ReturnType<typeof stop>).hooks.Stop;
    const index = groups.findIndex((group) => group.hooks[0]!.command.includes("c2c"));
    return [{ type: "toml", path: home.path("c.toml"), edits: [{ ...flag, at: ["state", `h:${index}`, "on"] }] }];
  });
  install(plan, home.installation);
  assert.equal(home.read("c.toml"), '[state."h:1"]\non = true\n');
  home.write("h.json", JSON.stringify(stop(["/bin/c2c hook"])));
  install(plan, home.installation);
  assert.equal(home.read("c.toml").trimStart(), '[state."h:0"]\non = true\n');
  uninstall(plan, home.installation);
  assert.throws(() => home.read("c.toml"), Deno.errors.NotFound);
});
