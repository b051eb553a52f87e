import { detachedCommand } from "../platform/children.ts";
import { isInAgentSandbox } from "../platform/env.ts";
import { namesIn } from "../platform/files.ts";
import { allOpenAsks, type Ask, excerptOf } from "../store/asks.ts";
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
// It lists the message rows of the asks whose notices wait for a hook, and none of their text.
const WAITING_FILE = "desktop-notices";
const MOST_AT_ONCE = 10;

/**
 * Once the current write is committed, tells the desktop of an ask that the person now holds. A process that is in a
 * sandbox, or may no longer start programs, leaves that to the next hook.
 */
export function noticeIfForPerson(store: Store, ask: Ask): void {
  if (!wantsNotice(store, ask)) return;
  const notice = noticeOf(store, ask);
  store.afterCommit(() => {
    try {
      if (!isInAgentSandbox() && Deno.permissions.querySync({ name: "run" }).state === "granted") return show(notice);
      Deno.writeTextFileSync(`${store.folder}/${WAITING_FILE}`, `${ask.messageRow}\n`, { append: true, mode: 0o600 });
    } catch {
      // The ask is stored all the same.
    }
  });
}

/** Shows the waiting notices of the asks that the person still holds. It opens the store only if there are any. */
export function showWaitingNotices(folder: string, openStore: () => Store): void {
  try {
    // Listing the folder is cheaper than the error for a missing file.
    if (!namesIn(folder).includes(WAITING_FILE)) return;
    const store = openStore(), path = `${folder}/${WAITING_FILE}`;
    const rows = new Set(Deno.readTextFileSync(path).split("\n").map(Number));
    Deno.removeSync(path); // Of two hooks that have read it, the second fails here.
    const asks = allOpenAsks(store).filter((ask) => rows.has(ask.messageRow) && wantsNotice(store, ask));
    for (const ask of asks.slice(-MOST_AT_ONCE)) show(noticeOf(store, ask));
  } catch {
    // The hook has mail to hand over.
  }
}

function wantsNotice(store: Store, ask: Ask): boolean {
  return peerById(store, ask.assigneeId).sessionId === HUMAN && settingsFor(store, ask.askerId).desktopNotice;
}

function noticeOf(store: Store, ask: Ask): Notice {
  return { title: `c2c: ${peerById(store, ask.askerId).alias} asks`, text: excerptOf(store, ask) };
}

function show(notice: Notice): void {
  detachedCommand(noticeCommand(notice, Deno.build.os), { cwd: "/", stdin: "null" }).spawn().unref();
}

/** The command that shows a notice. */
export function noticeCommand(notice: Notice, os: typeof Deno.build.os): string[] {
  const [title, text] = [escapeUntrustedLine(notice.title), escapeUntrustedLine(notice.text)];
  if (os === "darwin") return ["osascript", ...APPLE_SCRIPT.flatMap((line) => ["-e", line]), "--", title, text];
  // notify-send reads backslash escapes in the body, and the desktop reads markup there.
  const body = text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return ["notify-send", "--app-name=c2c", "--", title, body];
}
