import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/setup/instances.ts";
import { parseDuration } from "../../util/duration.ts";
import { UsageError } from "../../util/errors.ts";
import { command } from "../command.ts";
import { grid } from "../grid.ts";
import { columns, orElse } from "../render.ts";
import { nameCell, stateCell } from "../views.ts";

const TIMEOUT_FLAG = {
  timeout: { value: "DURATION", help: "How long the client gets before it is killed (10s)" },
} as const;

const stop = command({
  summary: "End a managed instance; its mail and its conversation are kept",
  operands: "NAME",
  flags: TIMEOUT_FLAG,
  access: "setup",
  async run({ call, flags, operands, reply }) {
    reply(
      await perform(call, operations.stop, { name: operands[0]!, timeout: secondsIn(flags.timeout) }),
      ({ name, was_running }) => was_running ? `Stopped ${name}.` : `${name} was not running.`,
    );
  },
});

const restart = command({
  summary: "Restart a managed instance on its own terminal",
  operands: "NAME",
  flags: { force: { help: "Even in the middle of a turn" }, ...TIMEOUT_FLAG },
  access: "setup",
  async run({ call, flags: { force, timeout }, operands, reply }) {
    reply(
      await perform(call, operations.restart, { name: operands[0]!, force, timeout: secondsIn(timeout) }),
      ({ name }) => `Restarted ${name}.`,
    );
  },
});

const restartSelf = command({
  summary: "Restart the managed instance that this session runs in",
  operands: "[NAME]",
  access: "setup",
  run({ call, operands, reply }) {
    reply(perform(call, operations.restartSelf, { name: operands[0] }), ({ name }) => `Restarting ${name}.`);
  },
});

const instances = command({
  summary: "List the managed instances, and how mail reaches each",
  flags: { all: { also: ["-a"], help: "Also those that have stopped" } },
  access: "open",
  async run({ call, flags, reply }) {
    reply(
      await perform(call, operations.instances, { all: flags.all }),
      (rows) =>
        orElse(
          columns(
            rows.map((
              row,
            ) => [
              row.name,
              row.client,
              row.status,
              row.delivery_mode,
              row.alias,
              row.pid,
              row.cwd,
              row.activity?.replaceAll("_", " "),
              row.wake?.expected === false ? row.wake.reason : "",
            ]),
          ),
          "No managed instances. `c2c start CLIENT` runs one.",
        ),
      (rows) =>
        grid(
          ["NAME", "CLIENT", "STATE", "DELIVERY", "ALIAS", "PID", "FOLDER"],
          rows.map((
            row,
          ) => [
            nameCell(row.name),
            row.client,
            stateCell(row.activity ?? row.status),
            row.delivery_mode,
            row.alias,
            row.pid,
            row.cwd,
          ]),
        ),
    );
  },
});

const dev = command({
  summary: "Upstream's home of `instances`",
  run() {
    throw new UsageError("`c2c dev` needs a command: run `c2c dev instances`");
  },
});

function secondsIn(text: string | undefined): number | undefined {
  return text === undefined ? undefined : parseDuration(text);
}

export default { stop, restart, "restart-self": restartSelf, instances, dev, "dev instances": instances };
