import * as operations from "../../operations/mail/archive.ts";
import { perform } from "../../operations/operation.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { localZone } from "../../platform/time_zone.ts";
import { parseAge } from "../../util/duration.ts";
import { BadCombination } from "../../util/errors.ts";
import { parseMoment } from "../../util/moment.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { counted } from "../render.ts";
import { printJson } from "../streams.ts";

const exportAll = command({
  summary: "Print all stored mail as JSON lines",
  flags: { since: { value: "WHEN", help: "Only since 30m, 7d, an ISO time or epoch seconds" }, ...BROKER_ROOT_FLAG },
  examples: ["c2c export > mail.jsonl", "c2c export --since 2h | jq -r .content"],
  run({ call, flags }) {
    revokePermissions("programs");
    const since = flags.since === undefined ? undefined : parseMoment(flags.since, localZone);
    for (const record of perform(call, operations.exportAll, { since })) printJson(record);
  },
});

const purge = command({
  summary: "Remove old mail; never what is unread, unanswered or unsent",
  flags: {
    "older-than": { value: "DURATION", help: "How old, with its unit: 30d, 12h" },
    "dry-run": { help: "Only say what would go" },
    ...BROKER_ROOT_FLAG,
  },
  examples: ["c2c purge --older-than 30d --dry-run", "c2c export > mail.jsonl && c2c purge --older-than 30d"],
  async run({ call, flags: { "older-than": age = "", "dry-run": dry_run }, reply }) {
    revokePermissions("programs");
    if (age === "") throw new BadCombination("Say how old, with a unit: `c2c purge --older-than 30d`");
    const result = await perform(call, operations.purge, { older_than_sec: parseAge(age), dry_run });
    reply(result, ({ messages, room_posts, jobs, kept_messages, kept_worktrees }) => [
      `${dry_run ? "Would remove" : "Removed"} ${counted(messages, "message")}, ` +
      `${counted(room_posts, "room post")} and ${counted(jobs, "job")}.`,
      ...kept_messages > 0
        ? [
          `Kept ${
            counted(kept_messages, "older message")
          }: unread, unsent, read since, an open ask, still quoted, or the newest.`,
        ]
        : [],
      ...kept_worktrees.map((path) => `Kept a job whose work is in ${path}`),
    ]);
  },
});

export default { export: exportAll, purge };
