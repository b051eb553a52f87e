/** The one line that c2c ever types. It holds no peer's text, and nothing that a shell would act on. */
export const NUDGE = "c2c mail is waiting. If none is shown here, run c2c poll-inbox";

/** What `install` says for a client that has no other way to wake. */
export const PANE_NOTE = "When it is idle, c2c wakes it by typing one fixed line into its tmux or herdr pane, and " +
  "never while a draft or a dialog is there. `c2c config set paneNudge false --global` turns that off.";

/** Whether a prompt, or a draft that the screen has wrapped, is c2c's line and nothing else. */
export function isNudge(text: string): boolean {
  return text.replace(/\s/g, "") === NUDGE.replace(/\s/g, "");
}
