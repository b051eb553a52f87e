import * as operations from "../../operations/coordination/claims.ts";
import { perform } from "../../operations/operation.ts";
import { parseDuration } from "../../util/duration.ts";
import { BadCombination } from "../../util/errors.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { columns, orElse, relativeTime } from "../render.ts";
import { nameCell, timeCell } from "../views.ts";

const NAME_FLAG = {
  name: { value: "NAME", repeats: true, help: "Something that is no path, such as test-db or port-3000" },
} as const;

const MISTAKEN_FOR_SUBCOMMANDS = new Map([["list", "claims"], ["ls", "claims"], ["status", "claims"], [
  "release",
  "release",
]]);

const claim = command({
  summary: "Reserve files, folders, globs or a name; exit 1 if another agent has any of them",
  operands: "[PATH...]",
  flags: {
    ...NAME_FLAG,
    for: { value: "DURATION", also: ["--ttl", "--expires"], help: "Give it up this long after it is granted" },
    queue: { also: ["--wait"], help: "If it is taken, exit 0 and have mail wake you when it is yours" },
  },
  examples: ["c2c claim src/auth 'docs/*.md'", "c2c claim --name test-db --for 10min --queue"],
  run({ call, flags, operands, reply }) {
    const [first = ""] = operands, meant = MISTAKEN_FOR_SUBCOMMANDS.get(first);
    if (meant) throw new BadCombination(`Run \`c2c ${meant}\` for that, or claim a path of this name as ./${first}`);
    const for_sec = flags.for === undefined ? undefined : parseDuration(flags.for);
    reply(
      perform(call, operations.claim, { paths: operands, names: flags.name, for_sec, queue: flags.queue }),
      ({ summary }) => escapeUntrustedLine(summary),
    );
  },
});

const release = command({
  summary: "End your claims within some paths, or all of them; at a terminal you may end anyone's",
  operands: "[PATH...]",
  flags: { ...NAME_FLAG, all: { help: "All of your own, as with no argument" } },
  examples: ["c2c release", "c2c release --name test-db"],
  run({ call, flags, operands, reply }) {
    if (flags.all && operands.length + flags.name.length > 0) {
      throw new BadCombination("Give --all or what to release, and not both");
    }
    reply(
      perform(call, operations.release, { paths: operands, names: flags.name }),
      ({ released }) =>
        orElse(
          columns(released.map((row) => [row.state === "held" ? "released" : "unqueued", targetOf(row), row.alias])),
          "(you have no claims)",
        ),
    );
  },
});

const claims = command({
  summary: "Show who has claimed what in this repository, and who is queued",
  run({ call, reply }) {
    const expiry = ({ expires_at }: operations.ClaimRow): string =>
      expires_at ? `ends ${relativeTime(expires_at)}` : "";
    reply(
      perform(call, operations.listClaims, {}),
      (rows) =>
        orElse(
          columns(rows.map((row) => [
            targetOf(row),
            row.state,
            row.alias,
            relativeTime(row.since),
            expiry(row),
            row.task ? `task: ${JSON.stringify(row.task)}` : "",
          ])),
          "(no claims)",
        ),
      (rows) =>
        grid(
          ["CLAIM", "STATE", "AGENT", "SINCE", "ENDS", "TASK"],
          rows.map((row) => [
            nameCell(targetOf(row)),
            { text: row.state, style: row.state === "held" ? "green" : "yellow" },
            row.alias,
            timeCell(row.since),
            timeCell(row.expires_at),
            row.task,
          ]),
        ),
    );
  },
});

function targetOf({ kind, target }: operations.ClaimRow): string {
  return kind === "name" ? `--name ${target}` : target;
}

export default { claim, release, claims };
