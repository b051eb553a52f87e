import { CLIENTS } from "../../clients/mod.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/setup/doctor.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { type Command, command } from "../command.ts";
import { parseCount } from "../parse.ts";
import { columns } from "../render.ts";
import { paint } from "../style.ts";

const STYLES: Record<string, "green" | "yellow" | "red"> = { ok: "green", warning: "yellow", failure: "red" };

const deliveryMode = command({
  summary: "Count a peer's recent mail: sent to be pushed, or as deferrable",
  flags: {
    alias: { value: "ALIAS", also: ["-a"], help: "The peer, if not you" },
    last: { value: "N", help: "How many messages to count (1000)" },
  },
  run({ call, flags, reply }) {
    const input = { alias: flags.alias, last: parseCount("--last", flags.last) };
    reply(perform(call, operations.deliveryMode, input), (counts) =>
      columns(
        [
          { ...counts, alias: `to ${counts.alias}` },
          ...counts.by_sender.map((row) => ({ ...row, alias: `  from ${row.alias}` })),
        ]
          .map(({ alias, push, deferrable }) => [alias, `push ${push}`, `deferrable ${deferrable}`]),
      ));
  },
});

/** `doctor` and its subcommands. They are made on demand, since clients add their own. */
export async function doctorCommands(): Promise<Record<string, Command>> {
  const checks = (await Promise.all(CLIENTS.map(async (client) => await client.checks?.() ?? []))).flat();
  const named = checks.flatMap(({ name, summary }) => summary ? [[`doctor ${name}`, examination(summary, name)]] : []);
  return {
    doctor: examination("Find what keeps mail from arriving, and say what to do about it"),
    "doctor hooks": examination("Only the clients' hooks and plugins, and the sessions that are deaf", "hooks"),
    "doctor delivery-mode": deliveryMode,
    ...Object.fromEntries(named),
  };
}

function examination(summary: string, only?: string): Command {
  return command({
    summary,
    flags: {
      fix: { help: "Mend what c2c can mend by itself" },
      rearm: { help: "Start the receivers that running sessions lack" },
      ...only === undefined && { relay: { help: "Examine the relay and the paired machines instead" } },
    },
    examples: only === undefined ? ["c2c doctor", "c2c doctor --fix"] : [],
    access: "open",
    recordsOwnPath: true,
    async run({ call, flags: { fix, rearm, relay }, reply, isForPerson }) {
      const line = (code: string, text: string, status = "ok"): string =>
        `${paint(isForPerson() ? STYLES[status] : undefined, code.padEnd(8))} ${escapeUntrustedLine(text)}`;
      const report = await perform(call, operations.doctor, { only: relay ? "relay" : only, fix, rearm });
      reply(report, ({ findings, fixed }) => [
        ...fixed.map((message) => line("FIXED", message)),
        ...findings.flatMap((
          { code, status, message, remedy },
        ) => [line(code, message, status), ...remedy ? [line("", `-> ${remedy}`)] : []]),
      ]);
      return report.ok ? 0 : 1;
    },
  });
}
