import { keepWriting } from "../../platform/sandbox.ts";
import { checkLandings } from "../../repository/todo_landings.ts";
import { runWatcher } from "../../repository/watcher/run.ts";
import { BROKER_ROOT_FLAG, command } from "../command.ts";

const watchConflicts = command({
  summary: "Tell a repository's agents of their merge conflicts; c2c starts this by itself",
  flags: BROKER_ROOT_FLAG,
  access: "setup",
  isLongLived: true,
  async run({ call }) {
    const { storeFolder, stateHome, sessions, protected: guarded } = call.roots;
    keepWriting([storeFolder, stateHome, sessions, guarded ?? call.env("TMPDIR") ?? "/tmp"]);
    await runWatcher(call);
  },
});

const checkTodos = command({
  summary: "See whether the changes of finished to-dos are in the base branch; c2c runs this by itself",
  flags: BROKER_ROOT_FLAG,
  access: "setup",
  async run({ call }) {
    // In an agent's sandbox, only the temporary folder can hold the scratch repository.
    const { storeFolder, stateHome, sessions, protected: guarded } = call.roots;
    keepWriting([storeFolder, stateHome, sessions, guarded ?? [], call.env("TMPDIR") ?? "/tmp"].flat());
    await checkLandings(call, call.broker.id);
  },
});

export default { "watch-conflicts": watchConflicts, "check-todos": checkTodos };
