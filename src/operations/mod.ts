import type { KnownClient } from "../client_api/client.ts";
import { autoWake, notifyPeer, peers } from "./compat/familiar_names.ts";
import { ack, ask, decline, delegate, listAsks } from "./coordination/asks.ts";
import { claim, listClaims, release } from "./coordination/claims.ts";
import * as schedules from "./coordination/schedules.ts";
import { listWaits, waitForMessage } from "./coordination/waits.ts";
import { cancelJob, listJobs } from "./jobs/list.ts";
import { continueJob, spawnTools } from "./jobs/spawn.ts";
import { sendAll } from "./mail/broadcast.ts";
import { ackInbox, history, peekInbox, pollInbox } from "./mail/inbox.ts";
import { trace } from "./mail/message.ts";
import { read } from "./mail/read.ts";
import { reply, retractMessage } from "./mail/reply.ts";
import { send } from "./mail/send.ts";
import type { Operation } from "./operation.ts";
import { configGet, configSet, dndStatus, pause, setDnd } from "./peers/guards.ts";
import { deregister, register, rename, whoami } from "./peers/identity.ts";
import { init } from "./peers/init.ts";
import { find, list, sessions } from "./peers/peers.ts";
import { setTask } from "./peers/presence.ts";
import { listPaired } from "./relay/remote_agents.ts";
import { conflicts } from "./repository/conflicts.ts";
import { approveRoomKnock, denyRoomKnock, knockRoom, listRoomKnocks, sendRoomInvite } from "./rooms/invitations.ts";
import { allRooms, listRooms, myRooms, pruneRooms, roomMembers, roomVisibility } from "./rooms/listing.ts";
import { createRoom, deleteRoom, joinRoom, leaveRoom, setRoomVisibility } from "./rooms/membership.ts";
import { roomHistory, sendRoom } from "./rooms/posting.ts";
import { health, status, sweep, verify } from "./setup/upkeep.ts";
import { doneTodo, dropTodo } from "./todos/closing.ts";
import { addTodo, listTodos, takeTodo } from "./todos/queue.ts";

/**
 * All that c2c can do on the bus. What sets up, manages or examines clients is for the command line alone. A command
 * imports only its own operation, so that it starts quickly.
 */
export function operationsFor(clients: readonly KnownClient[]): Operation[] {
  return [
    ...[register, deregister, rename, whoami, init, list, listPaired, find, sessions],
    ...[send, reply, retractMessage, sendAll, pollInbox, peekInbox, ackInbox, history, read, trace],
    ...[ask, ack, decline, delegate, listAsks, waitForMessage, listWaits, setTask, notifyPeer, peers, autoWake],
    ...[claim, release, listClaims],
    ...[addTodo, takeTodo, doneTodo, dropTodo, listTodos],
    ...Object.values(schedules),
    ...[...spawnTools(clients), listJobs, cancelJob, continueJob],
    conflicts,
    ...[joinRoom, leaveRoom, createRoom, deleteRoom, setRoomVisibility, sendRoom, roomHistory],
    ...[allRooms, listRooms, myRooms, roomMembers, roomVisibility, pruneRooms],
    ...[sendRoomInvite, knockRoom, listRoomKnocks, approveRoomKnock, denyRoomKnock],
    ...[setDnd, dndStatus, pause, configGet, configSet, health, status, verify, sweep],
  ];
}
