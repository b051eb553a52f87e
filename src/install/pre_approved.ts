/**
 * The commands that an agent may run without asking, so that it can answer when nobody is watching. They do messaging
 * only: none changes a guard, starts a program or writes to a path that the caller chooses.
 */
export const PRE_APPROVED_COMMANDS: readonly string[] = [
  ...["send", "send-all", "poll-inbox", "peek-inbox", "read", "trace", "thread", "history", "list", "whoami", "rename"],
  ...["reply", "retract", "ask", "ack", "decline", "delegate", "asks", "wait", "task", "schedule list", "schedule rm"],
  // It runs git, but with none of a repository's own programs, and its paths only filter what it shows.
  "conflicts",
  ...["claim", "release", "claims"],
  // With all of its subcommands. It runs git as `conflicts` does.
  "todo",
  // Other names of those, which models try first.
  ...["ls", "who", "answer", "broadcast", "inbox"],
  ...["send", "history", "join", "leave", "list", "my-rooms", "members", "knock"].map((word) => `rooms ${word}`),
];
