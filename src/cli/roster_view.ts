import type { StatusFields } from "../delivery/status/status.ts";
import type { list } from "../operations/peers/peers.ts";
import type { RemoteRow } from "../operations/relay/remote_agents.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { basename } from "../util/paths.ts";
import { grid } from "./grid.ts";
import { claimsText, otherSideOf } from "./overlaps_view.ts";
import { paint } from "./style.ts";
import { nameCell, stateCell } from "./views.ts";

type Local = ReturnType<typeof list.run>[number];

/** A row of `c2c list`. Less is known of an agent on another machine. */
export type ListedPeer =
  & Partial<Omit<Local, keyof StatusFields>>
  & Pick<Local, "alias" | "state">
  & Pick<RemoteRow, "activity" | "wake">;

/** `c2c list` for a person: a table, and below it, uncut, why some would not wake. */
export function rosterView(peers: readonly ListedPeer[]): string[] {
  const table = grid(
    ["ALIAS", "CLIENT", "STATE", "WAKES", "UNREAD", "ASKS", "REPOSITORY", "BRANCH", "CONFLICTS", "CLAIMS", "TASK"],
    peers.map(({ wake, ...peer }) => [
      nameCell(peer.alias),
      peer.client_type && !peer.alias.startsWith(`${peer.client_type}-`) ? peer.client_type : "",
      stateCell(peer.activity ?? peer.state),
      wake.expected
        ? { text: "yes", style: "green" }
        : wake.expected === null
        ? { text: "perhaps", style: "yellow" }
        : { text: "no", style: "red" },
      peer.unread || "",
      peer.open_asks || "",
      peer.repo_path && basename(peer.repo_path),
      peer.branch,
      { text: peer.conflicts?.map(otherSideOf).join(", "), style: "red" },
      claimsText(peer),
      peer.task,
    ]),
  );
  const reasons = peers.filter(({ wake }) => !wake.expected).map(({ alias, wake: { reason } }) =>
    paint("yellow", escapeUntrustedLine(alias)) +
    escapeUntrustedLine(reason.startsWith(`${alias} `) ? reason.slice(alias.length) : `: ${reason}`)
  );
  const hints = peers.some(({ conflicts }) => conflicts) ? [paint("dim", "`c2c conflicts` shows the lines")] : [];
  const notes = [...reasons, ...hints];
  return notes.length > 0 ? [...table, "", ...notes] : table;
}
