import assert from "node:assert/strict";
import * as fc from "fast-check";
import { failureFrom } from "./failure.ts";

Deno.test("a provider's error is sorted by its codes and its words", () => {
  const cases: [kind: string, message: string, code?: unknown][] = [
    ["quota", "Claude AI usage limit reached", "rate_limit"],
    ["quota", "exceeded retry limit", { responseTooManyFailedAttempts: { httpStatusCode: 429 } }],
    ["quota", "Try again at 3 PM", "usageLimitExceeded"],
    ["quota", "403: Your credit balance is too low"],
    ["authentication", "unexpected status", { httpConnectionFailed: { httpStatusCode: 401 } }],
    ["authentication", "Please run /login", "authentication_failed"],
    ["network", "getaddrinfo ENOTFOUND api.example.org"],
    ["network", "Connection error."],
    ["other", "The author field is too long", 400],
  ];
  for (const [kind, message, code] of cases) assert.equal(failureFrom(message, code).kind, kind, message);
});

Deno.test("its message is one short line, with no key in it", () => {
  assert.equal(failureFrom("Bad key sk-ab***cd\nor AIzaSyA1b2C3d4E5f6G7h8I9j0").message, "Bad key … or …");
  const property = fc.property(fc.string({ unit: "binary", maxLength: 3000, size: "max" }), (text) => {
    const { message = "" } = failureFrom(text);
    assert.ok(message.length <= 200 && !message.includes("\n") && message.isWellFormed());
  });
  fc.assert(property, { seed: 13, numRuns: 100 });
});
