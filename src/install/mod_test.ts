import assert from "node:assert/strict";
import { namesIn } from "../platform/files.ts";
import { Home, hookEdit, planOf } from "./_testing.ts";
import { install, listInstallations, previewInstall, previewUninstall, renderDiff, uninstall } from "./mod.ts";

const markers = { begin: "<!-- c2c -->", end: "<!-- /c2c -->" };

function everything(home: Home, version = "1") {
  return planOf(
    { type: "file", path: home.path("skills/c2c/run"), text: `c2c ${version}\n`, mode: 0o777 },
    ...home.editing("c.json", hookEdit(`/${version}/c2c`)).steps,
    ...home.editing("new/c.toml", hookEdit(`/${version}/c2c`)).steps,
    {
      type: "block",
      path: home.path("A.md"),
      ...markers,
      text: version,
      formerly: [{ begin: "<old>", end: "</old>" }],
    },
    { type: "folder", path: home.path("state/deep"), mode: 0o700 },
    { type: "absent", path: home.path("stale"), ours: (text) => text === "upstream" },
  );
}
const files = { "c.json": '{ "key": "secret" }', "A.md": "a\r\n<old>\r\nx\r\n</old>\r\nb", stale: "upstream" };
const modeOf = (path: string) => Deno.statSync(path).mode! & 0o777;

Deno.test("Every kind of step is applied, upgraded and taken back", () => {
  using home = new Home(files);
  Deno.chmodSync(home.path("c.json"), 0o664);
  const before = home.tree(), { installation } = home;
  const foreseen = previewInstall(everything(home), installation);
  assert.deepEqual([home.tree(), namesIn(installation.manifests)], [before, []]);
  assert.deepEqual(install(everything(home), installation), foreseen);
  install(everything(home, "2"), installation);
  assert.equal(home.read("A.md"), "a\r\n<!-- c2c -->\r\n2\r\n<!-- /c2c -->\r\nb");
  assert.deepEqual(namesIn(home.path("")), ["A.md", "c.json", "new", "skills", "state"]);
  assert.deepEqual(["c.json", "skills/c2c/run", "state/deep"].map((n) => modeOf(home.path(n))), [0o664, 0o777, 0o700]);
  assert.equal(modeOf(`${installation.manifests}/one.json`), 0o600);
  assert.deepEqual(listInstallations(installation.manifests), [{
    ...installation,
    project: undefined,
    profile: undefined,
  }]);
  assert.deepEqual(previewUninstall(everything(home), installation), uninstall(everything(home), installation));
  assert.deepEqual([home.tree(), listInstallations(installation.manifests)], [before, []]);
});

Deno.test("A second install writes nothing, not even its manifest", () => {
  using home = new Home(files);
  install(everything(home), home.installation);
  const { manifests } = home.installation;
  const paths = [manifests, `${manifests}/one.json`, ...["", "c.json", "A.md", "new"].map((name) => home.path(name))];
  for (const path of paths) Deno.utimeSync(path, 1, 1);
  assert.equal(renderDiff(install(everything(home), home.installation)), "");
  for (const path of paths) assert.equal(Deno.statSync(path).mtime!.getTime(), 1000, path);
});

Deno.test("Writes go through links, dangling ones too", () => {
  using home = new Home({ "dots/c.json": "{}" });
  Deno.symlinkSync("dots/c.json", home.path("c.json"));
  Deno.symlinkSync("dots/later/A.md", home.path("A.md"));
  const before = home.tree();
  install(everything(home), home.installation);
  assert.match(home.read("dots/c.json") + home.read("dots/later/A.md"), /c2c hook.*<!-- c2c -->/s);
  uninstall(everything(home), home.installation);
  assert.deepEqual(home.tree(), before);
});

Deno.test("A stranger's file comes back, and a recognised copy does not", () => {
  using home = new Home({ a: "mine", b: "upstream" });
  const ours = (text: string) => text === "upstream";
  const plan = planOf(
    ...["a", "b"].map((name) => ({ type: "file" as const, path: home.path(name), text: "c2c", ours })),
  );
  install(plan, home.installation);
  assert.equal(home.read("a") + home.read("b"), "c2cc2c");
  uninstall(plan, home.installation);
  assert.deepEqual([namesIn(home.path("")), home.read("a")], [["a"], "mine"]);
});

Deno.test("An owned file that the user edited stays, and the one that c2c had replaced is backed up", () => {
  using home = new Home({ "skills/c2c/run": "first" });
  install(everything(home), home.installation);
  home.write("skills/c2c/run", "second");
  home.write("state/mail", "kept");
  const { note, backups } = uninstall(everything(home), home.installation).find(({ isKept }) => isKept)!;
  assert.match(note!, /you changed it/);
  const left = [home.path("skills/c2c/run"), ...backups!, home.path("state/mail")];
  assert.deepEqual(left.map((path) => Deno.readTextFileSync(path)), ["second", "first", "kept"]);
});

Deno.test("A block goes, and the lines written around it stay", () => {
  using home = new Home({ "A.md": "a\n" });
  install(everything(home), home.installation);
  home.write("A.md", `top\n${home.read("A.md")}end`);
  uninstall(everything(home), home.installation);
  assert.equal(home.read("A.md"), "top\na\nend");
});

for (const isReinstalled of [false, true]) {
  Deno.test(`With its manifest lost${isReinstalled ? " and made again" : ""}, uninstall() removes what it recognises`, () => {
    using home = new Home({ "c.json": files["c.json"], "A.md": "a\n" });
    install(everything(home), home.installation);
    Deno.removeSync(home.installation.manifests, { recursive: true });
    if (isReinstalled) install(everything(home), home.installation);
    uninstall(everything(home), home.installation);
    assert.deepEqual([home.read("c.json"), home.read("A.md")], [files["c.json"], "a\n"]);
    assert.deepEqual([home.tree("new/"), home.tree("skills/c2c/")], [[], []]);
  });
}

Deno.test("What two installations share stays until the second goes", () => {
  using home = new Home(files);
  const before = home.tree(), plan = everything(home);
  const [first, second] = ["/a", "/b"].map((project) => ({ ...home.installation, project }));
  install(plan, first!);
  install(plan, second!);
  uninstall(plan, first!);
  assert.equal(renderDiff(previewInstall(plan, second!)), "");
  uninstall(plan, second!);
  assert.deepEqual(home.tree(), before);
});

const obstacles: [RegExp, (home: Home) => void][] = [
  [/A\.md": it is read-only/, (home) => Deno.chmodSync(home.path("A.md"), 0o444)],
  [/A\.md", line 2: it is not UTF-8/, (home) => Deno.writeFileSync(home.path("A.md"), Uint8Array.of(97, 10, 0xe9))],
  [/A\.md", line 2: .* is never closed/, (home) => home.write("A.md", `a\n${markers.begin}\nmine\n`)],
  [/c\.toml": it is not a file/, (home) => home.write("new/c.toml/x", "")],
  [/deep": a file is there/, (home) => home.write("state/deep", "")],
  [/Cannot read ".*new/, (home) => Deno.symlinkSync("new", home.path("new"))],
  [/one\.json": it is damaged/, (home) => home.write("../manifests/one.json", "{}")],
];
for (const [message, obstruct] of obstacles) {
  Deno.test(`install() touches nothing when it is refused with ${message.source}`, () => {
    using home = new Home(files);
    obstruct(home);
    const before = home.tree();
    assert.throws(() => install(everything(home), home.installation), message);
    assert.deepEqual(home.tree(), before);
  });
}

// Stops `action` at its nth rename, leaving the draft behind as a kill would. Says whether there were that many.
function crashes(nth: number, action: () => void): boolean {
  const { renameSync } = Deno;
  let count = 0;
  Deno.renameSync = (from, to) => {
    if (++count < nth) return renameSync(from, to);
    Deno.copyFileSync(from, `${to}.${crypto.randomUUID()}.tmp`);
    throw new Error("crash");
  };
  try {
    action();
  } catch (error) {
    if (count < nth) throw error;
  } finally {
    Deno.renameSync = renameSync;
  }
  return count >= nth;
}

for (const stage of ["install", "upgrade", "uninstall"]) {
  Deno.test(`A crash at any write of an ${stage} is finished or undone by the next run`, () => {
    for (const isResumed of [true, false]) {
      // Before its first write, that of the manifest, an install has left nothing to undo.
      for (let nth = stage === "install" && !isResumed ? 2 : 1;; nth++) {
        using home = new Home(files);
        const before = home.tree(), plan = everything(home, "2"), { installation } = home;
        if (stage !== "install") install(everything(home), installation);
        if (!crashes(nth, () => (stage === "uninstall" ? uninstall : install)(plan, installation))) {
          assert.ok(nth > 3);
          break;
        }
        if (isResumed) {
          install(plan, installation);
          assert.equal(renderDiff(previewInstall(plan, installation)), "");
        }
        uninstall(plan, installation);
        assert.deepEqual([home.tree(), namesIn(installation.manifests)], [before, []]);
      }
    }
  });
}

Deno.test("Installs that run at once, with c2c's own permissions, all land", async () => {
  using home = new Home({ "c.json": "{}\n" });
  const script = `import { install } from "${import.meta.resolve("./mod.ts")}";
    const [plan, installation] = JSON.parse(Deno.args[0]);
    for (let round = 0; round < 20; round++) {
      plan.steps[0].edits[0].value = round;
      install(plan, installation);
    }`;
  home.write("../run.ts", script);
  const config = new URL("../../deno.json", import.meta.url).pathname;
  const flags = ["--no-prompt", "--allow-read=/", "--allow-write=/", "--allow-env", "--allow-run", "--config", config];
  await Promise.all(["a", "b", "c"].map(async (client) => {
    const plan = home.editing("c.json", { type: "set", at: [client], value: 0 });
    plan.steps.push({ type: "link", path: home.path(client), target: "c.json" });
    const args = ["run", ...flags, home.path("../run.ts"), JSON.stringify([plan, { ...home.installation, client }])];
    const { success, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
    assert.ok(success, new TextDecoder().decode(stderr));
  }));
  assert.deepEqual(JSON.parse(home.read("a")), { a: 19, b: 19, c: 19 });
  for (const installation of listInstallations(home.installation.manifests)) uninstall(planOf(), installation);
  assert.deepEqual([namesIn(home.path("")), home.read("c.json")], [["c.json"], "{}\n"]);
});

Deno.test("renderDiff() shows files as a unified diff, and a line for anything else", () => {
  const diff = renderDiff([
    { path: "/d", kind: "folder", action: "create" },
    { path: "/d/f", kind: "file", action: "update", before: "a\nb\n", after: "a\nc\n" },
    { path: "/d/l", kind: "link", action: "remove", before: "f" },
  ]);
  assert.equal(diff, "create folder /d\n--- /d/f\n+++ /d/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\nremove link /d/l -> f\n");
});
