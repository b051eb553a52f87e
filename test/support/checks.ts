import assert from "node:assert/strict";
import type { Json } from "./peer.ts";
import { type Result, World } from "./world.ts";

/** A test that runs in a world of its own. */
export function scenario(name: string, body: (world: World) => Promise<void>, options: { ignore?: boolean } = {}) {
  Deno.test({ name, ...options }, async () => {
    await using world = new World();
    await body(world);
  });
}

/** Checks that a command failed with `code`, and gave a reason on stderr that is no stack trace. */
export function assertRefused(result: Result, reason: RegExp, code = 1) {
  assert.equal(result.code, code, `exit ${result.code}: ${result.stdout.slice(0, 500)}${result.stderr}`);
  assert.match(result.stderr, /^error: /m);
  assert.match(result.stderr, reason);
  assert.doesNotMatch(result.stderr, /^\s+at .*:\d+/m);
}

/**
 * Deep equality, except that objects may have more keys than `shape` names. In `shape`, `Number`, `String` and a
 * RegExp stand for any such value, and `undefined` for a key that is left out.
 */
export function assertShape(actual: Json, shape: Json) {
  assert.deepEqual(project(actual, shape), shape);
}

function project(actual: Json, shape: Json): Json {
  if (shape === Number || shape === String) return typeof actual === typeof shape() ? shape : actual;
  if (shape instanceof RegExp) return typeof actual === "string" && shape.test(actual) ? shape : actual;
  if (Array.isArray(actual)) return actual.map((item, index) => project(item, shape?.[index]));
  if (!actual || !shape || typeof actual !== "object" || typeof shape !== "object") return actual;
  return Object.fromEntries(Object.keys(shape).map((key) => [key, project(actual[key], shape[key])]));
}

/** The aliases in some rows, sorted. */
export function aliases(rows: Json[]): string[] {
  return rows.map((row) => row.alias).sort();
}
