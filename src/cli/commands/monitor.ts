import { relayWatch, runMonitor } from "../../monitor/run.ts";
import { BadCombination } from "../../util/errors.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";
import { MonitorOutput } from "../monitor_output.ts";

const monitor = command({
  summary: "Print mail as it arrives, a line for each message",
  flags: {
    alias: { value: "ALIAS", also: ["-a"], help: "Follow this alias or session, not your own" },
    wake: { help: "Only mail that should start a turn" },
    drain: { help: "Take the mail; by default it stays unread" },
    from: { value: "ALIAS", help: "Only this sender's mail" },
    all: { help: "Also the mail of everyone else in this repository" },
    "include-self": { help: "With --all, also what you send" },
    snippet: { help: "Cut bodies short, and fold a burst into one line" },
    pointer: { help: "Print one fixed line for each burst, and nothing that a peer wrote" },
    drains: { help: "Also say when an inbox is emptied" },
    sweeps: { help: "Also say when a peer is taken off the list" },
    live: { help: "Also say when peers start or end, and join or leave rooms" },
    force: { help: "Displace a monitor that already follows this alias" },
    "self-stale-exit": { help: "Exit once c2c has been upgraded; by default the new one carries on" },
    archive: { help: "The default: also show mail that a hook took first" },
    "full-body": { help: "The default: whole bodies" },
    "no-relay": { help: "Accepted for upstream's sake: the connector, not the monitor, talks to the relay" },
    "relay-interval": { value: "SECONDS", help: "The same" },
    ...BROKER_ROOT_FLAG,
  },
  examples: ["c2c monitor", "c2c monitor --all --snippet"],
  isLongLived: true,
  async run({ call, flags }) {
    if (flags.pointer && flags.drain) throw new BadCombination("--pointer shows no mail, so it cannot --drain it");
    const options = { ...flags, includeSelf: flags["include-self"], exitsOnUpgrade: flags["self-stale-exit"] };
    return await runMonitor(call, options, new MonitorOutput(flags, relayWatch(call)));
  },
});

export default { monitor };
