import { boxedDraft, type ScreenReader } from "../../delivery/pane/screen.ts";

/** agy's screen, as others describe it. If its composer looks otherwise, none is found and nothing is typed. */
export const screen: ScreenReader = {
  dialog: /Requesting permission for:|Do you want to proceed\?/,
  draft: (shown) => boxedDraft(shown, ">"),
};
