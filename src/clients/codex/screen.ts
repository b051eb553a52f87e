import type { Screen, ScreenReader } from "../../delivery/pane/screen.ts";

const FOOTER_LINES = 3;

/** Codex's screen. Its composer has no box, and a dialog's chosen line starts with the same sign. */
export const reader: ScreenReader = {
  dialog: /^› \d+\. (?![^]*^›)|Press enter to (confirm|continue)(?![^]*^›)/im,
  draft({ lines, solidLines }: Screen): string | undefined {
    const first = lines.findLastIndex((line) => line.startsWith("›"));
    const gap = lines.findLastIndex((line, at) => at > first && !line.trim() && lines[at + 1]?.trim());
    if (first < 0 || gap < 0 || lines.slice(gap).filter((line) => line.trim()).length > FOOTER_LINES) return undefined;
    return solidLines.slice(first, gap).join("\n").slice(1).trim();
  },
};
