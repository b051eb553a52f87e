// Both commands start with `setup` access, to follow the links to their file, and then narrow it to `mail` and that file.
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/setup/backup.ts";
import { revokePermissions } from "../../platform/sandbox.ts";
import { draftOf } from "../../store/backup/snapshot.ts";
import { unlessMissing, UserError } from "../../util/errors.ts";
import { dirname } from "../../util/paths.ts";
import { narrow } from "../access.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { counted } from "../render.ts";

const backup = command({
  summary: "Write the whole store to one private file; safe while agents run",
  operands: "FILE",
  flags: { force: { help: "Replace FILE if it exists" }, ...BROKER_ROOT_FLAG },
  examples: ["c2c backup c2c-backup.db"],
  access: "setup",
  run({ call, flags: { force }, operands, reply }) {
    const file = operations.locateBackup(call, operands[0]!);
    // The folder is opened now, so that it can be synced without the permission to read what else is in it.
    using folder = unlessMissing(() => Deno.openSync(dirname(file)));
    if (!folder) throw new UserError(`Cannot back up to "${file}": its folder does not exist. Make it first`);
    narrow("mail", call, { write: [file, draftOf(file)], read: [`${file}-wal`] });
    revokePermissions("programs");
    const result = perform(call, operations.backup, { file, force });
    folder.syncSync();
    reply(result, ({ messages }) => `Backed up the store, with ${counted(messages, "message")}, to ${file}`);
  },
});

const restore = command({
  summary: "Bring back what a backup has and the store lacks; newer mail stays",
  operands: "FILE",
  flags: BROKER_ROOT_FLAG,
  examples: ["c2c restore c2c-backup.db"],
  access: "setup",
  run({ call, operands, reply }) {
    const file = operations.locateBackup(call, operands[0]!);
    narrow("mail", call, { read: [file, `${file}-wal`] });
    reply(perform(call, operations.restore, { file }), ({ added, kept, paired_machines, unknown_sessions }) => [
      `Restored ${counted(added.messages, "message")}, ${counted(added.sessions, "session")} and ` +
      `${counted(added.rooms, "room")} from ${file}`,
      kept
        ? `The store was damaged. What could be read of it was taken over, and its files are kept in ${kept}`
        : "Nothing that the store held was changed or removed.",
      ...paired_machines.map((name) =>
        `${name} is paired again. If it should not be, run \`c2c relay unpair ${name}\``
      ),
      ...unknown_sessions > 0
        ? [
          `The backup lacks ${counted(unknown_sessions, "running session")}: restart any agent that \`c2c list\` omits`,
        ]
        : [],
    ]);
  },
});

export default { backup, restore };
