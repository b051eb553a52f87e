import { boxedDraft, type ScreenReader } from "../../delivery/pane/screen.ts";

// These placeholders are grey, but not dim, and so look like typed text.
const PLACEHOLDERS = ["Type your message or @path/to/file", "Press 'Esc' for NORMAL mode."];
// Earlier prompts look just like the composer, and only their position on the screen tells them apart.
const FOOTER = { footerLines: 2 };

/** Gemini CLI's screen. A dialog takes the composer's place. In YOLO mode the composer's sign is a star. */
export const reader: ScreenReader = {
  dialog: /│ +● +\d\. (?![^]*\n[ │]*[>*] )/,
  draft(screen): string | undefined {
    const draft = boxedDraft(screen, ">", FOOTER) ?? boxedDraft(screen, "*", FOOTER);
    return PLACEHOLDERS.includes(draft ?? "") ? "" : draft;
  },
};

/** The provider's refusal, if that is what the lowest dialog on a screen is about. */
export function refusalIn(screen: string): string | undefined {
  const dialog = screen.slice(screen.lastIndexOf("╭"));
  return /│ +((?:Usage limit reached|We are currently experiencing high demand)\S*(?: [^\s│]+)*)/.exec(dialog)?.[1];
}
