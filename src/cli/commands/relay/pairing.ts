import { perform } from "../../../operations/operation.ts";
import { narrowToRelay } from "../../../operations/relay/access.ts";
import * as connector from "../../../operations/relay/connector.ts";
import { grant as grantOperation, listMachines, type MachineRow } from "../../../operations/relay/machines.ts";
import * as operations from "../../../operations/relay/pairing.ts";
import { parseDuration } from "../../../util/duration.ts";
import { escapeUntrustedLine } from "../../../util/escape.ts";
import { shellCommand } from "../../../util/shell.ts";
import { BROKER_ROOT_FLAG, command } from "../../command.ts";
import { grid } from "../../grid.ts";
import { columns, orElse, relativeTime } from "../../render.ts";
import { note, print } from "../../streams.ts";
import { RELAY_FLAGS, stopSignal, TOKEN_FILE_FLAG, tokenFrom } from "./shared.ts";

const pair = command({
  summary: "Pair with another machine: make a code here, and enter it there",
  operands: "[CODE]",
  flags: {
    ...RELAY_FLAGS,
    ...TOKEN_FILE_FLAG,
    name: { value: "NAME", help: "What the other machine is to call this one (its host name)" },
    expires: { value: "DURATION", help: "For how long a new code is good (10m)" },
  },
  examples: ["c2c relay pair --name laptop", "c2c relay pair 7K2MQ-X9C4T-0HB6W-RD3ZA --name server"],
  access: "open",
  async run({ call, flags, operands: [code], reply, isForPerson }) {
    const input = { url: flags["relay-url"], token: tokenFrom(flags), name: flags.name };
    if (code !== undefined) return reply(await perform(call, operations.acceptInvitation, { ...input, code }), paired);
    const expires_sec = flags.expires === undefined ? undefined : Math.ceil(parseDuration(flags.expires));
    const invitation = await perform(call, operations.invite, { ...input, expires_sec });
    reply(invitation, ({ code, url, expires_at }) => [
      `On the other machine, run this. The code works once, and expires ${relativeTime(expires_at)}:`,
      "",
      `  ${shellCommand(["c2c", "relay", "pair", code, "--relay-url", url])}`,
      "",
    ]);
    if (!isForPerson()) return;
    note("Waiting for it. Ctrl-C is safe: the code stays good.");
    print(paired(await perform(call, operations.awaitAnswer, { code: invitation.code })));
  },
});

const unpair = command({
  summary: "Revoke a machine: take no more mail from it, and send it none",
  operands: "MACHINE",
  access: "open",
  async run({ call, operands, reply }) {
    narrowToRelay(call);
    const result = await perform(call, operations.unpair, { host: operands[0]! });
    reply(result, ({ name, waiting }) => [
      `Unpaired ${name}`,
      ...waiting > 0
        ? [`${waiting} message(s) had not reached it. They are kept, and go if you pair with it again.`]
        : [],
    ]);
    if (result.relay_error) {
      note(`note: its mail is refused here, though the relay was not told: ${result.relay_error}`);
    }
  },
});

const machines = command({
  summary: "Show the paired machines",
  run({ call, reply }) {
    const header = ["NAME", "HOST_ID", "WAITING", "GRANTS", "FINGERPRINT", "STATE"];
    const cells = (row: MachineRow): (string | number | undefined)[] => [
      ...[row.name, row.host_id, row.waiting, row.grants.join() || undefined, row.fingerprint],
      row.problem ?? "online",
    ];
    reply(
      perform(call, listMachines, {}),
      (rows) =>
        orElse(
          rows.length > 0 ? columns([header, ...rows.map(cells)]) : [],
          "No machine is paired: run `c2c relay pair`",
        ),
      (rows) => rows.length > 0 ? grid(header, rows.map(cells)) : [],
    );
  },
});

const grant = command({
  summary: "Let a paired machine see this one's dashboard, with all its mail, pass on your own word, or join rooms",
  operands: "MACHINE dashboard|user|rooms",
  flags: { revoke: { help: "Take the grant back" } },
  run({ call, flags, operands: [host, what], reply }) {
    const result = perform(call, grantOperation, { host: host!, grant: what as "dashboard", revoke: flags.revoke });
    const right = { user: "speak for you to this machine's agents", rooms: "join this machine's rooms" }[what!] ??
      "see this machine's dashboard";
    reply(result, ({ name }) => `${name} ${flags.revoke ? "may no longer" : "may now"} ${right}`);
  },
});

const connect = command({
  summary: "Start the connector; hooks and commands also do, once a machine is paired",
  flags: {
    foreground: { help: "Be the connector, in place of any that runs: for a service manager" },
    "if-wanted": { help: "With --foreground, leave at once if one runs or it was switched off" },
    ...BROKER_ROOT_FLAG,
  },
  access: "open",
  async run({ call, flags, reply }) {
    narrowToRelay(call);
    if (!flags.foreground) return reply(perform(call, connector.connect, {}), () => "The connector is on");
    await connector.serveAsConnector(call, { stopping: stopSignal(), ifWanted: flags["if-wanted"] });
  },
});

const disconnect = command({
  summary: "Stop the connector until `c2c relay connect`; mail waits meanwhile",
  access: "setup",
  async run({ call, reply }) {
    reply(await perform(call, connector.disconnect, {}), () => "The connector is off");
  },
});

function paired({ name, fingerprint }: MachineRow): string {
  return escapeUntrustedLine(`Paired with ${name} (${fingerprint}). \`c2c list --relay\` shows its agents.`);
}

export default {
  "relay pair": pair,
  "relay unpair": unpair,
  "relay machines": machines,
  "relay grant": grant,
  "relay connect": connect,
  "relay disconnect": disconnect,
};
