import { hostId } from "../../identity/host_id.ts";
import { perform } from "../../operations/operation.ts";
import * as operations from "../../operations/setup/upkeep.ts";
import { BUILD, VERSION } from "../../platform/self.ts";
import { command } from "../command.ts";
import { columns, orElse } from "../render.ts";

const health = command({
  summary: "Check the store, and show where the broker is",
  run({ call, reply }) {
    reply(perform(call, operations.health, {}), (report) =>
      columns([
        ["broker root:", report.broker_root],
        ["store:", `${report.store} (sound${report.paused ? "; this broker is paused" : ""})`],
        [
          "registrations:",
          `${report.registrations} (${report.alive} alive, ${report.unknown} unknown, ${report.dead} dead)`,
        ],
        ["unread:", report.unread],
        ["rooms:", report.rooms],
        ["relay:", report.relay.message],
        ...report.plugins.map(({ message }) => ["plugin:", message]),
      ]));
  },
});

const status = command({
  summary: "Show who is running, their traffic, and the rooms",
  access: "setup",
  async run({ call, reply }) {
    reply(await perform(call, operations.status, {}), ({ alive_peers, dead_peer_count, managed_instances, rooms }) => [
      `${alive_peers.length} running, ${dead_peer_count} ended`,
      ...trafficLines(alive_peers),
      ...columns(
        managed_instances.map((row) => [`instance ${row.name}:`, row.client, row.delivery_mode, `pid ${row.pid}`]),
      ),
      ...rooms.map(({ room_id, member_count, alive_count }) =>
        `room ${room_id}: ${alive_count} of ${member_count} running`
      ),
    ]);
  },
});

const verify = command({
  summary: "Count the messages that each peer has exchanged",
  run({ call, reply }) {
    reply(perform(call, operations.verify, {}), ({ participants }) => orElse(trafficLines(participants), "No peers."));
  },
});

const sweep = command({
  summary: "Take ended sessions off the list; no mail is destroyed",
  run({ call, reply }) {
    reply(perform(call, operations.sweep, {}), ({ dropped_regs, preserved_messages }) => [
      `Dropped: ${dropped_regs.map(({ alias }) => alias).join(", ") || "nobody"}`,
      `Unread messages kept for ended sessions: ${preserved_messages}`,
    ]);
  },
});

const showHostId = command({
  summary: "Show this machine's id",
  run: ({ call, reply }) => reply(hostId({ folder: call.roots.storeFolder }), ({ host_id }) => host_id),
});

const version = command({
  summary: "Show the version",
  run: ({ reply }) => reply({ version: VERSION, build: BUILD }, () => `${VERSION} ${BUILD}`),
});

function trafficLines(peers: readonly { alias: string; sent: number; received: number }[]): string[] {
  return columns(peers.map(({ alias, sent, received }) => [alias, `sent ${sent}`, `received ${received}`]));
}

export default { health, status, verify, sweep, "host-id": showHostId, version };
