import { boxedDraft, type ScreenReader } from "../../delivery/pane/screen.ts";

/**
 * Grok's screen. A dialog lists numbered choices behind a bar, and the first choice may approve everything for good.
 */
export const screen: ScreenReader = {
  dialog: /^\s*┃\s+\d+ \(.\) /m,
  draft: (shown) => boxedDraft(shown, "❯"),
};
