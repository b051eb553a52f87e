import type { KnownClient } from "../client_api/client.ts";
import { agy } from "./agy/mod.ts";
import { claude } from "./claude/mod.ts";
import { cline } from "./cline/mod.ts";
import { codex } from "./codex/mod.ts";
import { copilot } from "./copilot/mod.ts";
import { cursor } from "./cursor/mod.ts";
import { gemini } from "./gemini/mod.ts";
import { grok } from "./grok/mod.ts";
import { hermes } from "./hermes/mod.ts";
import { kilo } from "./kilo/mod.ts";
import { kimi } from "./kimi/mod.ts";
import { opencode } from "./opencode/mod.ts";
import { pi } from "./pi/mod.ts";
import { qwen } from "./qwen/mod.ts";

/** Every client. Where a shell shows signs of several and nothing else decides, the first wins. */
export const CLIENTS: readonly KnownClient[] = [
  codex,
  claude,
  opencode,
  grok,
  agy,
  cursor,
  kimi,
  pi,
  hermes,
  gemini,
  copilot,
  qwen,
  kilo,
  cline,
];
