import { keepWriting } from "../../platform/sandbox.ts";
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

export default { "watch-conflicts": watchConflicts };
