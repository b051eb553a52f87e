import { CHECK_PASSED, checkProgram } from "../../demo/check.ts";
import { runConflictDemo } from "../../demo/conflict.ts";
import { runDemo } from "../../demo/demo.ts";
import { gitProblem } from "../../repository/conflicts/git_version.ts";
import { command } from "../command.ts";
import { print } from "../streams.ts";

const demo = command({
  summary: "Watch two peers exchange a message and hear of a merge conflict, in a throwaway home",
  flags: { check: { help: "Try only the exchange and a hook, and say whether they worked" } },
  access: "setup",
  async run({ call, flags, reply }) {
    if (flags.check) {
      await checkProgram(call.env);
      return reply({ ok: true }, () => CHECK_PASSED);
    }
    const tell = flags.json ? () => {} : print;
    const steps = await runDemo(call.env, { tell });
    tell("");
    const skipped = gitProblem();
    if (skipped) tell(`The second act, in which two peers hear of a merge conflict, is left out. ${skipped}`);
    const conflict = skipped ? { skipped } : { steps: await runConflictDemo(call.env, tell) };
    reply(
      { ok: true, steps, conflict },
      () => "\nNext: `c2c install CLIENT`, then start two agents and ask one to write to the other.",
    );
  },
});

export default { demo };
