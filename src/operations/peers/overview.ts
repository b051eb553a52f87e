import { summarizeTodos } from "../../coordination/todos_merging.ts";
import { exists } from "../../platform/files.ts";
import { isMachinePaused } from "../../store/brokers.ts";
import { CONFIG_NAME } from "../../team/config.ts";
import { rootOf } from "../../team/places.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation, perform } from "../operation.ts";
import { clientsOnThisMachine, installationsOf } from "../setup/installations.ts";
import { list } from "./peers.ts";
import { statusline } from "./statusline.ts";

/** The one thing that is most worth doing. */
export interface NextStep {
  command: string;
  /** In words that follow the command. */
  reason: string;
}

type Status = ReturnType<typeof statusline.run>;

/** What a bare `c2c` shows in a repository. */
export const overview = operation({
  name: "overview",
  description: "Who is in this repository, what waits for you, and the next step.",
  input: v.object({}),
  run(call) {
    const peers = perform(call, list, {}), status = perform(call, statusline, {});
    const todos = summarizeTodos(call.store, call.broker.id);
    return {
      repository: rootOf(call),
      peers,
      alias: status.alias,
      unread: status.unread,
      open_asks: status.open_asks,
      open_todos: todos.filter(({ state }) => !["done", "cancelled"].includes(state)).length,
      next: nextStep(call, { status, peer: peers.find(({ alias }) => alias !== status.alias)?.alias }),
    };
  },
});

function nextStep(call: Call, { status, peer }: { status: Status; peer?: string }): NextStep {
  const steps: [unknown, string, string][] = [
    [status.open_asks, "c2c asks", "shows what you have been asked"],
    [status.waiting_for_approval.length, "c2c approval-list", "shows who waits for an approval"],
    [status.unread, "c2c poll-inbox", "prints your mail"],
    [status.paused, `c2c pause off${isMachinePaused(call.store) ? " --all" : ""}`, "lets mail wake the agents again"],
    [status.failing.length + status.deaf.length, "c2c doctor", "says what is wrong, and what to do"],
    [status.conflicts.length, "c2c conflicts", "shows the lines that collide"],
    [peer, `c2c send ${peer} 'TEXT'`, "writes to that agent"],
  ];
  const [, command, reason] = steps.find(([isDue]) => isDue) ?? [];
  return command ? { command, reason: reason! } : firstStep(call);
}

/** The next step where no agent runs. */
function firstStep(call: Call): NextStep {
  const [installed] = installationsOf(call);
  if (installed && exists(`${rootOf(call)}/${CONFIG_NAME}`)) {
    return { command: "c2c team up", reason: `starts the team of ${CONFIG_NAME}` };
  }
  if (installed) return { command: installed.client, reason: "starts an agent, which joins by itself" };
  return clientsOnThisMachine(call).length > 0
    ? { command: "c2c install", reason: "sets up the clients on this machine" }
    : { command: "c2c demo", reason: "shows what c2c does, and needs no client" };
}
