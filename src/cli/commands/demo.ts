import { CHECK_PASSED, checkProgram } from "../../demo/check.ts";
import { runDemo } from "../../demo/demo.ts";
import { command } from "../command.ts";
import { print } from "../streams.ts";

const demo = command({
  summary: "Watch two peers exchange a message, in a throwaway home",
  flags: { check: { help: "Also try a hook, and say only whether all of it worked" } },
  access: "setup",
  async run({ call, flags, reply }) {
    if (flags.check) {
      await checkProgram(call.env);
      return reply({ ok: true }, () => CHECK_PASSED);
    }
    const steps = await runDemo(call.env, { tell: flags.json ? () => {} : print });
    reply(
      { ok: true, steps },
      () => "\nNext: `c2c install CLIENT`, then start two agents and ask one to write to the other.",
    );
  },
});

export default { demo };
