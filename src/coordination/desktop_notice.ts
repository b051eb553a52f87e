import { type Ask, excerptOf } from "../store/asks.ts";
import { HUMAN, peerById } from "../store/peers.ts";
import { settingsFor } from "../store/settings.ts";
import type { Store } from "../store/store.ts";
import { escapeUntrustedLine } from "../util/escape.ts";

/** What a desktop shows. Both parts may hold a peer's words. */
export interface Notice {
  title: string;
  text: string;
}

// The script is fixed. The words reach it as arguments.
const APPLE_SCRIPT = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];

/** Once the current write is committed, tells the desktop of an ask that the person now holds. */
export function noticeIfForPerson(store: Store, ask: Ask): void {
  if (peerById(store, ask.assigneeId).sessionId !== HUMAN || !settingsFor(store, ask.askerId).desktopNotice) return;
  const notice = { title: `c2c: ${peerById(store, ask.askerId).alias} asks`, text: excerptOf(store, ask) };
  store.afterCommit(() => {
    const [program, ...args] = noticeCommand(notice, Deno.build.os);
    try {
      new Deno.Command(program!, { args, stdin: "null", stdout: "null", stderr: "null", detached: true }).spawn()
        .unref();
    } catch {
      // There is no desktop, or no right to start programs. The ask is stored all the same.
    }
  });
}

/** The command that shows a notice. */
export function noticeCommand(notice: Notice, os: typeof Deno.build.os): string[] {
  const [title, text] = [escapeUntrustedLine(notice.title), escapeUntrustedLine(notice.text)];
  if (os === "darwin") return ["osascript", ...APPLE_SCRIPT.flatMap((line) => ["-e", line]), "--", title, text];
  // notify-send reads backslash escapes in the body, and the desktop reads markup there.
  const body = text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return ["notify-send", "--app-name=c2c", "--", title, body];
}
