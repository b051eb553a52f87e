import { CLIENTS } from "../clients/mod.ts";
import { ack, ask, decline, delegate, listAsks } from "./asks.ts";
import { autoWake, notifyPeer, peers } from "./familiar_names.ts";
import { configGet, configSet, dndStatus, pause, setDnd } from "./guards.ts";
import { deregister, register, rename, whoami } from "./identity.ts";
import { ackInbox, history, peekInbox, pollInbox } from "./inbox.ts";
import { init } from "./init.ts";
import { cancelJob, listJobs, spawnTools } from "./jobs.ts";
import { trace } from "./message.ts";
import type { Operation } from "./operation.ts";
import { find, list, sessions } from "./peers.ts";
import { setTask } from "./presence.ts";
import { read } from "./read.ts";
import { listPaired } from "./relay/remote_agents.ts";
import { approveRoomKnock, denyRoomKnock, knockRoom, listRoomKnocks, sendRoomInvite } from "./rooms/invitations.ts";
import { allRooms, listRooms, myRooms, pruneRooms, roomMembers, roomVisibility } from "./rooms/listing.ts";
import { createRoom, deleteRoom, joinRoom, leaveRoom, setRoomVisibility } from "./rooms/membership.ts";
import { roomHistory, sendRoom } from "./rooms/posting.ts";
import * as schedules from "./schedules.ts";
import { send, sendAll } from "./send.ts";
import { health, status, sweep, verify } from "./upkeep.ts";
import { listWaits, waitForMessage } from "./waits.ts";

/**
 * All that c2c can do on the bus. What sets up, manages or examines clients is for the command line alone. A command
 * imports only its own operation, so that it starts quickly.
 */
export const OPERATIONS: readonly Operation[] = [
  ...[register, deregister, rename, whoami, init, list, listPaired, find, sessions],
  ...[send, sendAll, pollInbox, peekInbox, ackInbox, history, read, trace],
  ...[ask, ack, decline, delegate, listAsks, waitForMessage, listWaits, setTask, notifyPeer, peers, autoWake],
  ...Object.values(schedules),
  ...[...spawnTools(CLIENTS), listJobs, cancelJob],
  ...[joinRoom, leaveRoom, createRoom, deleteRoom, setRoomVisibility, sendRoom, roomHistory],
  ...[allRooms, listRooms, myRooms, roomMembers, roomVisibility, pruneRooms],
  ...[sendRoomInvite, knockRoom, listRoomKnocks, approveRoomKnock, denyRoomKnock],
  ...[setDnd, dndStatus, pause, configGet, configSet, health, status, verify, sweep],
];
