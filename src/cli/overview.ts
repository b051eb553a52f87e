import { perform } from "../operations/operation.ts";
import { overview } from "../operations/peers/overview.ts";
import { escapeUntrustedLine } from "../util/escape.ts";
import { basename } from "../util/paths.ts";
import { type Command, command } from "./command.ts";
import { counted } from "./render.ts";
import { rosterView } from "./roster_view.ts";
import { paint } from "./style.ts";

/** What a bare `c2c` does. Outside a repository it calls `showHelp`. */
export function overviewCommand(showHelp: () => Promise<number>): Command {
  return command({
    summary: "Show who is in this repository, what waits for you, and the next step",
    access: "setup",
    run({ call, reply }) {
      if (!call.cwdIfAny || !call.repository.path) return showHelp();
      reply(perform(call, overview, {}), ({ repository, peers, unread, open_asks, open_todos, next }) => {
        const waiting = [open_asks && counted(open_asks, "ask"), unread && counted(unread, "unread message")].filter(
          Boolean,
        );
        const name = paint("bold", escapeUntrustedLine(basename(repository)));
        return [
          ...peers.length > 0
            ? [`${counted(peers.length, "agent")} in ${name}:`, ...rosterView(peers)]
            : [`No agent is running in ${name}.`],
          "",
          waiting.length > 0 ? `Waiting for you: ${waiting.join(" and ")}.` : "Nothing waits for you.",
          ...open_todos > 0 ? [`The queue has ${counted(open_todos, "open to-do")}, which \`c2c todo\` shows.`] : [],
          `Next: \`${paint("cyan", escapeUntrustedLine(next.command))}\` ${next.reason}.`,
          paint("dim", "`c2c --help` lists the commands."),
        ];
      });
    },
  });
}
