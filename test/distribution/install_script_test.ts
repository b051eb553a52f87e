import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { CHECK_PASSED } from "../../src/demo/check.ts";
import { folderWith } from "../machines/simulations.ts";
import { needs } from "../rig/needs.ts";
import { assertRefused, assertShape, scenario } from "../support/checks.ts";
import { World } from "../support/world.ts";
import { SCRIPT, serve, succeed } from "./installed.ts";

/** Packs a script as a release's archive, and gives its line of `SHA256SUMS`. */
async function pack(world: World, name: string, script: string) {
  const release = join(world.dir, "release");
  Deno.mkdirSync(join(release, "c2c"), { recursive: true });
  Deno.writeTextFileSync(join(release, "c2c/c2c"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  await succeed(world, ["tar", "-czf", name, "c2c"], { cwd: release });
  return `${createHash("sha256").update(Deno.readFileSync(join(release, name))).digest("hex")}  ${name}\n`;
}

const working = (name: string) => `[ "$1" = demo ] && echo "${CHECK_PASSED}" || echo "${name}: $*"`;

scenario("the install script falls back on the bundle, and installs nothing that fails its trial", async (world) => {
  const [binary, bundle] = ["", "-bundle"].map((form) => `c2c-${Deno.build.target}${form}.tar.gz`);
  const install = (...sums: string[]) => {
    Deno.writeTextFileSync(join(world.dir, "release/SHA256SUMS"), sums.join(""));
    return world.run(["sh", SCRIPT, "--from", `file://${world.dir}/release`]);
  };
  const fallback = await pack(world, bundle, working("bundle"));

  for (const broken of ["kill -KILL $$", 'echo "binary: $*"']) {
    const sum = await pack(world, binary, broken);
    assertShape(await install(sum, fallback), { code: 0, stdout: /^bundle: install self/m, stderr: /does not work/ });
    const alone = await install(sum);
    assertRefused(alone, /nothing was replaced/);
    assert.doesNotMatch(alone.stdout, /install self/);
  }

  const uname = folderWith(world, "uname", '#!/bin/sh\n[ "$1" = -s ] && echo Darwin || echo x86_64\n');
  world.env.PATH = `${uname}:${folderWith(world, "sysctl", "#!/bin/sh\necho 1\n")}:${world.env.PATH}`;
  const macs = [];
  for (const arch of ["x86_64", "aarch64"]) {
    macs.push(await pack(world, `c2c-${arch}-apple-darwin.tar.gz`, working(arch)));
  }
  assert.match((await install(...macs)).stdout, /^aarch64: install self/m, "under Rosetta");
}, needs("curl"));

scenario("the install script prefers the binary, and runs nothing whose checksum is wrong", async (world) => {
  const release = join(world.dir, "release"), name = `c2c-${Deno.build.target}.tar.gz`;
  const [sum] = (await pack(world, name, working("ran"))).split(" ");
  const url = serve(world, release);
  const install = (sums: string, ...args: string[]) => {
    Deno.writeTextFileSync(join(release, "SHA256SUMS"), sums);
    return world.run(["sh", SCRIPT, "--from", `${url}/`, ...args]);
  };

  const both = `0  ${name.replace(".tar", "-bundle.tar")}\r\n${sum}  ${name}\r\n`;
  assert.match((await install(both, "--dest", "my bin")).stdout, /^ran: install self --dest my bin$/m);

  const altered = await install(`${"0".repeat(64)}  ${name}\n`);
  assertRefused(altered, /checksum.*nothing was installed/);
  assert.doesNotMatch(altered.stdout, /ran:/);
  assertRefused(await install(`${sum}  c2c-other.tar.gz\n`), /has no c2c for/);
  assertRefused(await install(both, "--from", `${url}/nowhere`), /Cannot download/);
  assertRefused(await install(both, "--dest"), /needs a value/);
  assertRefused(await world.run(["sh", SCRIPT]), /C2C_DOWNLOAD_URL/);
}, needs("curl"));
