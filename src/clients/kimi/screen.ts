import { boxedDraft, type ScreenReader } from "../../delivery/pane/screen.ts";

/** Kimi's screen. A dialog takes the composer's place, so its words above a composer are only conversation. */
export const reader: ScreenReader = {
  dialog: /(Approve once|Trust this folder\?|↵ confirm)(?![^]*│ > )/,
  draft: (screen) => boxedDraft(screen, ">", { footerLines: 3 }),
};
