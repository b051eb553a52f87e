import assert from "node:assert/strict";
import * as fc from "fast-check";
import { isHosted, projectOf } from "./project.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const user = fc.constantFrom("", "git@", "first.last@");
const path = fc.stringMatching(/^[\w.-][\w.:@/-]{0,20}$/).filter((text) => !text.includes("://"));

function remotesOn(host: fc.Arbitrary<string>) {
  const scheme = fc.constantFrom("ssh", "https", "git", "git+ssh"), port = fc.constantFrom("", ":2222");
  return fc.oneof(
    fc.tuple(scheme, user, host, port, path).map(([s, u, h, p, rest]) => `${s}://${u}${h}${p}/${rest}`),
    fc.tuple(user, host, path).map(([u, h, rest]) => `${u}${h}:${rest}`),
  );
}

Deno.test("a remote on a server is hosted, however it is spelt", async () => {
  await fc.assert(
    fc.property(
      remotesOn(fc.oneof(fc.domain(), fc.constantFrom("work", "[2001:db8::1]"))),
      (remote) => isHosted(projectOf(remote, "/work")),
    ),
    SEEDED,
  );
});

Deno.test("a remote on loopback or at a path is not", async () => {
  const loopback = remotesOn(fc.constantFrom("localhost", "LOCALHOST", "127.0.0.1", "[::1]"));
  const local = fc.tuple(fc.constantFrom("/", "./", "../", "~/", "file:///", "file://host/"), path);
  const remotes = fc.oneof(loopback, local.map((parts) => parts.join("")), fc.constantFrom("app", "", "."));
  await fc.assert(fc.property(remotes, (remote) => assert.equal(isHosted(projectOf(remote, "/work")), false)), SEEDED);
});

const SPELLINGS: ((host: string, path: string) => string)[] = [
  (host, path) => `https://${host}/${path}`,
  (host, path) => `https://me:secret@${host.toUpperCase()}/${path}.git/`,
  (host, path) => `git@${host}:${path}.git`,
  (host, path) => `${host}:/${path.toUpperCase()}`,
  (host, path) => `ssh://git@ssh.${host}:443/${path}.git`,
  (host, path) => `git://www.${host}/${path}/`,
];

Deno.test("two remotes name one project exactly if their hosts and paths are the same", async () => {
  const remote = fc.tuple(
    fc.constantFrom("github.com", "git.example.org"),
    fc.constantFrom("team/app", "team/app2", "other/app", "team/sub/app", "team/app.js"),
    fc.constantFrom(...SPELLINGS),
  ).map(([host, path, spell]) => ({ name: `${host}/${path}`, url: spell(host, path) }));
  await fc.assert(
    fc.property(remote, ({ name, url }) => assert.equal(projectOf(url, "/work"), name)),
    SEEDED,
  );
});

Deno.test("Azure's two forms are one project, and a path counts from its clone", () => {
  assert.equal(
    projectOf("git@ssh.dev.azure.com:v3/org/team/app", "/work"),
    projectOf("https://org@dev.azure.com/org/team/_git/app", "/work"),
  );
  assert.equal(projectOf("../app.git", "/work/clone"), projectOf("file:///work/app/.git", "/elsewhere"));
  assert.notEqual(projectOf("../app.git", "/one/clone"), projectOf("../app.git", "/other/clone"));
  assert.notEqual(projectOf("ssh://localhost:2201/app", "/"), projectOf("ssh://localhost:2202/app", "/"));
});

Deno.test("an ssh alias stands for its domain, and a host that is only reached another way keeps its name", () => {
  for (
    const [remote, configured, host] of [
      ["work:app", "GitHub.com", "github.com"],
      ["ssh://git@github.com-work/app", "ssh.github.com", "github.com"],
      ["git@github.com.work:app", "github.com", "github.com"],
      ["https://work/app", "github.com", "work"],
      ["git@git.example.org:app", "gateway.example.org", "git.example.org"],
      ["work:app", "10.0.0.5", "work"],
      ["work:app", "localhost", "work"],
    ]
  ) assert.equal(projectOf(remote, "/work", () => configured), `${host}/app`, remote);
});
