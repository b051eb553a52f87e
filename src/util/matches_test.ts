import assert from "node:assert/strict";
import { matchesIn, termsIn } from "./matches.ts";

Deno.test("matchesIn() finds the starts of words whatever their accents, and any run in unspaced text", () => {
  const found = (text: string, query: string) =>
    [...matchesIn(text, termsIn(query))].map((range) => text.slice(...range));
  assert.deepEqual(found("Le Café, décaféiné: rate-limits", 'cafe "rate limit"'), ["Café", "rate-limits"]);
  assert.deepEqual(found("请修复API登录错误", "登录 api"), ["API", "登录"]);
});
