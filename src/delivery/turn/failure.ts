import type { FailureKind } from "../../store/turn_states.ts";

const MESSAGE_CHARACTERS = 200;
const CLUE_CHARACTERS = 2000;

// The first pattern that matches decides. Providers report a spent quota under several statuses, 403 among them.
const KINDS: readonly (readonly [FailureKind, RegExp])[] = [
  ["quota", /\b(429|402)\b|quota|rate.?limit|usage.?limit|billing|credit|too many requests|resource.?exhausted/i],
  ["authentication", /\b40[13]\b|auth(?!or\b)|api.?key|credential|log.?in\b|forbidden/i],
  [
    "network",
    /network|connect|socket|time[sd]?.?out|\bdns\b|\bE(CONN|NOTFOUND|AI_AGAIN|TIMEDOUT)|fetch failed|\b(tls|ssl)\b/i,
  ],
];

/** What to report of a provider's error, from its `message` and whatever `codes` the client gives beside that. */
export function failureFrom(message = "", ...codes: unknown[]): { kind: FailureKind; message?: string } {
  const clues = `${codes.filter(Boolean).map((code) => JSON.stringify(code)).join(" ")} ${
    message.slice(0, CLUE_CHARACTERS)
  }`;
  // Other agents are shown the message, and a provider may quote the key that it refuses.
  const line = message.slice(0, CLUE_CHARACTERS).replace(/\s+/g, " ").replace(/\bsk-\S+|(?=[\w-]*\d)[\w-]{20,}/g, "…")
    .trim();
  return {
    kind: KINDS.find(([, pattern]) => pattern.test(clues))?.[0] ?? "other",
    message: line.slice(0, MESSAGE_CHARACTERS).toWellFormed() || undefined,
  };
}
