// Deno runs whatever bytecode its cache holds, so a cache must be as hard to write as the program itself.
// Takes about 10 s on 0.8 cores.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../../scripts/run.ts";
import { SIMULATED_LIB } from "../support/build.ts";
import { assertShape, scenario } from "../support/checks.ts";
import { standInForJobs } from "../support/jobs.ts";
import { pathsUnder } from "../support/layout.ts";
import { C2C } from "../support/world.ts";
import { succeed, useInstalled, User } from "./installed.ts";

const cachesIn = (folder: string) => pathsUnder(folder).filter((path) => /code_cache_v\d+$/.test(path));

scenario("the binary holds all of c2c, with its permissions and V8's flags, and has no code cache", async (world) => {
  const [entry, output] = [join(SIMULATED_LIB, "main.js"), join(world.dir, "c2c")];
  const script = `import { compile } from "./scripts/compile.ts";
    await compile(${JSON.stringify(entry)}, { target: Deno.build.target, output: ${JSON.stringify(output)} });`;

  // Deno stands in for the runtime that it would download. What the binary is told at its start is the same.
  const { success, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["eval", script],
    cwd: PROJECT,
    env: { DENORT_BIN: Deno.execPath() },
  }).output();

  assert.ok(success, new TextDecoder().decode(stderr));
  const bytes = readFileSync(output), start = bytes.lastIndexOf('{"argv":[]');
  const settings = JSON.parse(`${bytes.subarray(start, start + Number(bytes.readBigUInt64LE(start - 8)))}`);
  assertShape(settings, {
    code_cache_key: null,
    entrypoint_key: /main\.js$/,
    permissions: {
      allow_read: ["/"],
      allow_write: ["/"],
      allow_run: [],
      allow_net: [],
      allow_ffi: null,
      prompt: false,
    },
  });
  for (const flag of ["--no-opt", "--expose-gc"]) assert.ok(settings.v8_flags.includes(flag), flag);
  for (const path of pathsUnder(SIMULATED_LIB).filter((path) => path.endsWith(".js"))) {
    assert.ok(bytes.includes(readFileSync(path), start), path);
  }
});

scenario("the bundle's cache lies beside its code, whatever the environment names, and goes with it", async (world) => {
  await succeed(world, [C2C, "install", "self"]);
  useInstalled(world);
  const writable = join(world.dir, "writable");
  Deno.mkdirSync(writable);

  for (const env of [{}, { DENO_DIR: writable }, { XDG_CACHE_HOME: writable }, { TMPDIR: writable }]) {
    await new User(world, { env }).ok(["register"]);
  }

  assert.deepEqual(pathsUnder(writable), []);
  assert.match(cachesIn(world.home).join(), /^[^,]*\/\.local\/bin\/\.c2c-runtime\/lib\/[\da-f]{12}\.cache\/[^,]*$/);
  await new User(world).ok(["uninstall", "self"]);
  assert.ok(!existsSync(join(world.home, ".local/bin/.c2c-runtime")));
});

scenario("a program that c2c starts gets the user's own DENO_DIR, or none", async (world) => {
  standInForJobs(world);
  for (const [env, expected] of [[{ DENO_DIR: "/the user's" }, "DENO_DIR=/the user's"], [{}, "none"]] as const) {
    const ann = new User(world, { env });
    await ann.ok(["spawn", "claude", "env | grep DENO_DIR || echo none"]);
    assert.equal((await ann.json(["wait-inbox"]))[0].content.split("\n\n")[1], expected);
  }
});
