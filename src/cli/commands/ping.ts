import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/peers/ping.ts";
import { parseDuration } from "../../util/duration.ts";
import { command } from "../command.ts";
import { columns } from "../render.ts";

const MEANINGS = {
  stored: "on the disk",
  woken: "its receiver sent a wake",
  handed: "its client was handed the message",
  seen: "its client showed that it took it",
};

const ping = command({
  summary: "Prove that mail wakes a session, and time each step; it costs that session one short turn",
  operands: "ALIAS",
  flags: { timeout: { value: "DURATION", help: "When to give up (60s)" } },
  examples: ["c2c ping reviewer"],
  async run({ call, flags, operands, reply }) {
    const timeout = flags.timeout === undefined ? undefined : parseDuration(flags.timeout);
    const report = await perform(call, operations.ping, { alias: operands[0]!, timeout });
    reply(report, ({ ok, alias, route, steps }) => [
      ...columns(steps.map(({ step, ms }) => [step, `${ms} ms`.padStart(9), MEANINGS[step]])),
      ...(ok ? [`${alias} woke${route ? `, by ${route}` : ""}.`] : []),
    ]);
    if (!report.ok) call.note(`error: No wake was proved: ${report.reason}`);
    return report.ok ? 0 : 1;
  },
});

export default { ping };
