import { boxedDraft, type Screen, type ScreenReader } from "../../delivery/pane/screen.ts";

const FOOTER = { footerLines: 3 };

/** Codex's screen. A dialog's chosen line starts with the composer's own sign. */
export const reader: ScreenReader = {
  dialog: /^› \d+\. (?![^]*^›)|Press enter to (confirm|continue)(?![^]*^›)/im,
  draft: (screen) => boxedDraft(screen, "›", FOOTER) ?? paddedDraft(screen),
};

/** Older releases draw no rules around the composer, and set it off from the footer by an empty line. */
function paddedDraft({ lines, solidLines }: Screen): string | undefined {
  const first = lines.findLastIndex((line) => line.startsWith("›"));
  const gap = lines.findLastIndex((line, at) => at > first && !line.trim() && lines[at + 1]?.trim());
  if (first < 0 || gap < 0 || lines.slice(gap).filter((line) => line.trim()).length > FOOTER.footerLines) return;
  return solidLines.slice(first, gap).join("\n").slice(1).trim();
}
