import { UserError } from "../util/errors.ts";
import { json } from "./_json.ts";
import { type Syntax, SyntaxProblem } from "./_syntax.ts";
import { lineNumber, splice, withoutBom } from "./_text.ts";
import { toml } from "./_toml.ts";
import { isEmpty, isTable, type KeyPath, nest, same, valueAt } from "./_values.ts";
import { yaml } from "./_yaml.ts";
import type { ConfigStep } from "./plan.ts";

const LONGEST_UNFOLDED = 64 * 1024;

/** A config's text and meaning. Each edit is parsed again, and refused if it changed anything else. */
export class Config {
  readonly #path: string;
  readonly #syntax: Syntax;
  #text: string;
  #root: unknown;
  /** Long top-level values are set aside until they are asked for, or every edit would parse them again. */
  #folded: { key: string; stub: string; text: string }[] = [];

  constructor(text: string, file: Pick<ConfigStep, "type" | "path">) {
    this.#path = file.path;
    this.#syntax = { json, toml, yaml }[file.type];
    this.#text = withoutBom(text);
    try {
      this.#root = this.#syntax.parse(this.#text);
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
      throw this.#refusal(error.line, error.message);
    }
    this.expect([], "an object");
    if (this.#text.length > LONGEST_UNFOLDED) this.#fold();
  }

  get text(): string {
    return this.#folded.reduce((whole, { stub, text }) => whole.replace(stub, () => text), this.#text);
  }

  get(at: KeyPath): unknown {
    if (this.#folded.some(({ key }) => at.length === 0 || key === at[0])) this.#unfold();
    return valueAt(this.#root, at);
  }

  /** Throws if the value at `at` has the wrong type, or if any of its parents is not an object. */
  expect(at: KeyPath, wanted: "an object" | "an array"): void {
    if (at.length > 0) this.expect(at.slice(0, -1), "an object");
    const value = at.length > 0 ? this.get(at) : this.#root;
    if (value === undefined || (wanted === "an array" ? Array.isArray(value) : isTable(value))) return;
    const name = at.length > 0 ? `"${at.join(".")}"` : "the top level";
    throw this.#refusal(this.#lineOf(at), `${name} must be ${wanted}`);
  }

  /** Sets a value, touching only the keys that differ. */
  set(at: KeyPath, value: unknown): void {
    const old = this.get(at), parent = at.slice(0, -1);
    if (same(old, value)) return;
    if (isTable(old) && isTable(value) && !isEmpty(value)) {
      for (const key of Object.keys(value)) this.set([...at, key], value[key]);
      for (const key of Object.keys(old)) if (!Object.hasOwn(value, key)) this.remove([...at, key]);
    } else if (parent.length > 0 && this.get(parent) === undefined) {
      this.set(parent, typeof at.at(-1) === "number" ? [value] : nest(at.slice(-1), value));
    } else {
      this.#edit(at, value, this.#syntax[old === undefined ? "add" : "replace"](this.#text, at, value));
    }
  }

  remove(at: KeyPath): void {
    if (this.get(at) !== undefined) this.#edit(at, undefined, this.#syntax.remove(this.#text, at));
  }

  #edit(at: KeyPath, value: unknown, text: string): void {
    let root: unknown;
    try {
      root = this.#syntax.parse(text);
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
    }
    if (root === undefined || !same(root, expected(this.#root, at, { value, actual: root }) ?? {})) {
      throw this.#refusal(this.#lineOf(at), `"${at.join(".")}" is repeated, or written in a form that c2c cannot edit`);
    }
    this.#text = text;
    this.#root = root;
  }

  #fold(): void {
    for (const { key, start, end } of this.#syntax.outline?.(this.#text).reverse() ?? []) {
      if (end - start <= LONGEST_UNFOLDED) continue;
      const stub = `"${crypto.randomUUID()}"`;
      this.#folded.push({ key, stub, text: this.#text.slice(start, end) });
      this.#text = splice(this.#text, { start, end }, stub);
    }
    if (this.#folded.length > 0) this.#root = this.#syntax.parse(this.#text);
  }

  #unfold(): void {
    this.#root = this.#syntax.parse(this.#text = this.text);
    this.#folded = [];
  }

  #lineOf(at: KeyPath): number {
    if (this.#folded.length > 0) this.#unfold();
    if (this.get(at) === undefined) return this.#lineOf(at.slice(0, -1));
    return lineNumber(this.#text, this.#syntax.offsetOf(this.#text, at));
  }

  #refusal(line: number, problem: string): UserError {
    return new UserError(
      `Cannot edit "${this.#path}", line ${line}: ${problem}. Correct it, then run the command again`,
    );
  }
}

// What the config should parse to after an edit: `old` with `value` at `at`. A parent that the edit empties may be
// missing from `actual`, since an implicit TOML table disappears with its last key.
function expected(old: unknown, [key, ...rest]: KeyPath, edit: { value: unknown; actual: unknown }): unknown {
  if (key === undefined) return edit.value;
  const child = expected(valueAt(old, [key]), rest, { ...edit, actual: valueAt(edit.actual, [key]) });
  const result = Array.isArray(old)
    ? old.toSpliced(key as number, 1, ...(child === undefined ? [] : [child]))
    : Object.fromEntries(Object.entries({ ...old as object, [key]: child }).filter(([, v]) => v !== undefined));
  return isEmpty(result) && edit.actual === undefined ? undefined : result;
}
