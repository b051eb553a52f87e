import { perform } from "../../operations/operation.ts";
import * as invitations from "../../operations/rooms/invitations.ts";
import * as listing from "../../operations/rooms/listing.ts";
import * as membership from "../../operations/rooms/membership.ts";
import { roomHistory, sendRoom } from "../../operations/rooms/posting.ts";
import type { Pending } from "../../operations/rooms/remote/requests.ts";
import { tailRoom } from "../../operations/rooms/tail.ts";
import { localTime, localZone } from "../../platform/time_zone.ts";
import { escapeUntrusted, escapeUntrustedLine } from "../../util/escape.ts";
import { parseMoment } from "../../util/moment.ts";
import { bareName } from "../../util/names.ts";
import { type Command, command } from "../command.ts";
import { grid } from "../grid.ts";
import { MESSAGE_FLAGS, messageFrom, SCRIPT_FLAG } from "../message_input.ts";
import { parseCount } from "../parse.ts";
import { postReceiptLines } from "../receipts.ts";
import { clock, columns, orElse } from "../render.ts";
import { print, printJson } from "../streams.ts";
import { mailView, nameCell, timeCell } from "../views.ts";

const ALIAS_FLAG = {
  alias: { value: "ALIAS", also: ["-a"], help: "Your own alias, checked against your session" },
} as const;

const list = command({
  summary: "Show every room",
  run: ({ call, reply }) => reply(perform(call, listing.allRooms, {}), roomLines, roomsView),
});

const myRooms = command({
  summary: "Show the rooms that you are in",
  run: ({ call, reply }) => reply(perform(call, listing.myRooms, {}), roomLines, roomsView),
});

const join = command({
  summary: "Join a room, making it if need be; ROOM@MACHINE is a paired machine's",
  operands: "ROOM",
  flags: { ...ALIAS_FLAG, "history-limit": { value: "N", help: "How many earlier posts to show (20, at most 200)" } },
  async run({ call, flags, operands, reply }) {
    const history_limit = parseCount("--history-limit", flags["history-limit"]);
    reply(
      await perform(call, membership.joinRoom, { room_id: operands[0]!, alias: flags.alias, history_limit }),
      unlessPending(({ room_id, members, history }) => [
        escapeUntrustedLine(`Joined ${room_id}. Members: ${members.map(({ alias }) => alias).join(", ")}`),
        ...postLines(history),
      ]),
    );
  },
});

const leave = command({
  summary: "Leave a room",
  operands: "ROOM",
  flags: ALIAS_FLAG,
  run({ call, flags, operands, reply }) {
    const result = perform(call, membership.leaveRoom, { room_id: operands[0]!, alias: flags.alias });
    reply(result, ({ room_id }) => `Left ${room_id}`);
  },
});

const send = command({
  summary: "Post to a room; it wakes those it mentions as @alias, or everyone if it has a tag",
  operands: "ROOM [MESSAGE...]",
  flags: { ...MESSAGE_FLAGS, ...SCRIPT_FLAG },
  async run({ call, flags, operands: [room, ...words], reply }) {
    const receipt = perform(call, sendRoom, { ...await messageFrom(flags, words), room_id: room! });
    reply(receipt, () => postReceiptLines(call, { ...receipt, room: room! }));
  },
});

const history = command({
  summary: "Show a room's latest posts",
  operands: "ROOM",
  flags: {
    limit: { value: "N", also: ["-l"], help: "How many posts (50)" },
    since: { value: "WHEN", help: "Only since 30m, 7d, an ISO time or epoch seconds" },
  },
  run({ call, flags, operands, reply }) {
    const posts = perform(call, roomHistory, {
      room_id: operands[0]!,
      limit: parseCount("--limit", flags.limit),
      since: flags.since === undefined ? undefined : parseMoment(flags.since, localZone),
    });
    reply(posts, () => orElse(postLines(posts), "(no history)"), mailView);
  },
});

const tail = command({
  summary: "Show a room's latest posts, then each new one; with --json, a line for each",
  operands: "ROOM",
  flags: {
    lines: { value: "N", also: ["-n", "--limit"], help: "How many earlier posts (10)" },
    "no-follow": { help: "Stop after those" },
  },
  examples: ["c2c rooms tail dev"],
  async run({ call, flags, operands, isForPerson }) {
    const limit = parseCount("--lines", flags.lines);
    for await (const post of perform(call, tailRoom, { room_id: operands[0]!, limit, follow: !flags["no-follow"] })) {
      if (flags.json) printJson(post);
      else print((isForPerson() ? mailView([post], clock) : postLines([post])).join("\n"));
    }
  },
});

const members = command({
  summary: "Show who is in a room",
  operands: "ROOM",
  run({ call, operands, reply }) {
    const rows = perform(call, listing.roomMembers, { room_id: operands[0]! });
    reply(
      rows,
      () => orElse(columns(rows.map(({ alias, session_id }) => [alias, session_id])), "(no members)"),
      () => grid(["ALIAS", "SESSION"], rows.map(({ alias, session_id }) => [nameCell(alias), session_id])),
    );
  },
});

const create = command({
  summary: "Make a room",
  operands: "ROOM",
  flags: {
    ...ALIAS_FLAG,
    visibility: { value: "KIND", help: "public (the default), unlisted, gated or private" },
    invite: { value: "ALIAS", repeats: true, help: "Invite this alias" },
    "no-join": { help: "Stay outside it" },
  },
  run({ call, flags: { alias, visibility, invite, "no-join": no_join }, operands, reply }) {
    const result = perform(call, membership.createRoom, { room_id: operands[0]!, alias, visibility, invite, no_join });
    reply(result, ({ room_id, visibility }) => `Created the ${visibility} room ${room_id}`);
  },
});

const invite = command({
  summary: "Invite an agent to a room that you are in",
  operands: "ROOM ALIAS",
  flags: ALIAS_FLAG,
  async run({ call, flags: { alias }, operands: [room_id, invitee], reply }) {
    const result = await perform(call, invitations.sendRoomInvite, {
      room_id: room_id!,
      alias,
      invitee_alias: invitee!,
    });
    reply(result, unlessPending(() => `Invited ${invitee} to ${room_id}`));
  },
});

const visibility = command({
  summary: "Show or change who may see and join a room",
  operands: "ROOM",
  flags: {
    ...ALIAS_FLAG,
    set: { value: "KIND", also: ["-s", "--visibility"], help: "public, unlisted, gated or private" },
  },
  async run({ call, flags: { alias, set }, operands, reply }) {
    const room_id = operands[0]!;
    reply(
      set === undefined
        ? perform(call, listing.roomVisibility, { room_id })
        : await perform(call, membership.setRoomVisibility, { room_id, alias, visibility: set }),
      unlessPending(({ visibility }) => `${room_id} is ${visibility}`),
    );
  },
});

const remove = command({
  summary: "Delete an empty room that you made",
  operands: "ROOM",
  flags: { ...ALIAS_FLAG, force: { also: ["-f"], help: "Also a room whose creator is not recorded" } },
  run({ call, flags: { alias, force }, operands, reply }) {
    const result = perform(call, membership.deleteRoom, { room_id: operands[0]!, alias, force });
    reply(result, ({ room_id }) => `Deleted ${room_id}`);
  },
});

const knock = command({
  summary: "Ask to be invited to a gated room",
  operands: "ROOM",
  flags: ALIAS_FLAG,
  async run({ call, flags: { alias }, operands, reply }) {
    reply(
      await perform(call, invitations.knockRoom, { room_id: operands[0]!, alias }),
      unlessPending(({ already_pending, notified }) =>
        already_pending ? "You have already knocked" : `Knocked; told: ${notified.join(", ") || "nobody"}`
      ),
    );
  },
});

const knocks = command({
  summary: "Show who is asking to join",
  operands: "ROOM",
  flags: ALIAS_FLAG,
  run({ call, flags: { alias }, operands, reply }) {
    const rows = perform(call, invitations.listRoomKnocks, { room_id: operands[0]!, alias });
    reply(
      rows,
      () => orElse(columns(rows.map((row) => [row.requester_alias, localTime(row.requested_at)])), "(no knocks)"),
      () => grid(["ALIAS", "KNOCKED"], rows.map((row) => [nameCell(row.requester_alias), timeCell(row.requested_at)])),
    );
  },
});

const prune = command({
  summary: "Take ended sessions out of every room",
  run({ call, reply }) {
    reply(
      perform(call, listing.pruneRooms, {}),
      (result) =>
        orElse(columns(result.evicted_room_members.map(({ alias, room_id }) => [alias, room_id])), "Nobody to prune"),
    );
  },
});

function knockAnswer(summary: string, operation: typeof invitations.approveRoomKnock): Command {
  return command({
    summary,
    operands: "ROOM ALIAS",
    flags: ALIAS_FLAG,
    async run({ call, flags: { alias }, operands: [room_id, requester], reply }) {
      reply(
        await perform(call, operation, { room_id: room_id!, alias, requester_alias: requester! }),
        unlessPending(({ approved }) =>
          approved ? `Invited ${requester}, who may now join ${room_id}` : `Turned ${requester} down`
        ),
      );
    },
  });
}

/** Renders a result, or says that the machine which holds the room has yet to answer. */
function unlessPending<Result extends object>(
  render: (result: Exclude<Result, Pending>) => string | string[],
): (result: Result) => string | string[] {
  const isPending = (result: object): result is Pending => "pending" in result;
  return (result) =>
    isPending(result) ? escapeUntrustedLine(result.reason) : render(result as Exclude<Result, Pending>);
}

function roomLines(rooms: listing.RoomSummary[]): string[] {
  return orElse(columns(rooms.map((room) => [room.room_id, room.visibility, room.members.join(", ")])), "(no rooms)");
}

function roomsView(rooms: listing.RoomSummary[]): string[] {
  return grid(
    ["ROOM", "VISIBILITY", "MEMBERS"],
    rooms.map((room) => [nameCell(room.room_id), room.visibility, room.members.join(", ")]),
  );
}

function postLines(posts: { ts: number; from_alias: string; content: string }[]): string[] {
  return posts.map(({ ts, from_alias, content }) =>
    `[${localTime(ts)}] ${escapeUntrustedLine(from_alias)}: ${escapeUntrusted(content).replaceAll("\n", "\n  ")}`
  );
}

/** Lets a command's operands be written as in a post: `#room` and `@alias`. */
function withSigils(plain: Command): Command {
  if (!plain.operands?.startsWith("ROOM")) return plain;
  return {
    ...plain,
    run({ operands: [room, ...rest], ...invocation }) {
      const others = plain.operands === "ROOM ALIAS" ? rest.map(bareName) : rest;
      return plain.run({ ...invocation, operands: [room!.replace(/^#/, ""), ...others] });
    },
  };
}

const commands: Record<string, Command> = {
  rooms: {
    ...list,
    summary: "Talk in groups; alone, it lists the rooms",
    examples: ["c2c rooms join dev", "c2c rooms send dev '@bob the build is red'", "c2c rooms tail dev"],
  },
  "rooms list": list,
  "rooms my-rooms": myRooms,
  "rooms join": join,
  "rooms leave": leave,
  "rooms send": send,
  "rooms history": history,
  "rooms tail": tail,
  "rooms members": members,
  "rooms create": create,
  "rooms invite": invite,
  "rooms visibility": visibility,
  "rooms delete": remove,
  "rooms knock": knock,
  "rooms knocks": knocks,
  "rooms approve-knock": knockAnswer("Invite an agent that has knocked", invitations.approveRoomKnock),
  "rooms deny-knock": knockAnswer("Turn down an agent that has knocked", invitations.denyRoomKnock),
  "rooms prune": prune,
};

export default Object.fromEntries(Object.entries(commands).map(([name, plain]) => [name, withSigils(plain)]));
