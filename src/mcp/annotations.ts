import type { Tool } from "../install/tool.ts";
import type { ToolAnnotations } from "../platform/mcp/sdk.ts";

const READ_ONLY = [
  "claims",
  "todo",
  ...["whoami", "list", "peers", "list_paired", "peek_inbox", "history", "trace", "asks", "schedule_list", "jobs"],
  ...["room_history", "list_rooms", "my_rooms", "room_members", "list_room_knocks", "dnd_status"],
  "conflicts",
];
const REMOVING = ["retract", "schedule_delete", "leave_room", "deny_room_knock"];
const IDEMPOTENT = [
  ...["claim", "release"],
  ...["register", "rename", "set_task", "ack_inbox", "read", "retract", "decline", "delegate", "auto_wake", "set_dnd"],
  ...["schedule_delete", "cancel_job", "join_room", "leave_room", "create_room", "delete_room", "prune_rooms"],
  ...["set_room_visibility", "approve_room_knock", "deny_room_knock"],
];
/** These can reach another machine or a model's provider. */
const OPEN_WORLD =
  /^(send|send_all|reply|retract|ask|ack|decline|delegate|notify_peer|schedule_create|spawn_\w+|continue_job)$/;

/** What a client is told of a tool's effects. */
export function annotationsOf({ name, isPreApproved }: Tool): ToolAnnotations {
  const readOnlyHint = READ_ONLY.includes(name);
  return {
    title: name.replaceAll("_", " ").replace("dnd", "do-not-disturb").replace(/^./, (first) => first.toUpperCase()),
    readOnlyHint,
    // A client may run a tool unasked unless it is marked so, and those that need approval change guards or run programs.
    destructiveHint: !isPreApproved || REMOVING.includes(name),
    idempotentHint: readOnlyHint || IDEMPOTENT.includes(name),
    openWorldHint: OPEN_WORLD.test(name),
  };
}
