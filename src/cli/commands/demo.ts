import { runDemo } from "../../demo/demo.ts";
import { command } from "../command.ts";
import { print } from "../streams.ts";

const demo = command({
  summary: "Watch two peers exchange a message, in a throwaway home",
  access: "setup",
  async run({ call, flags, reply }) {
    const steps = await runDemo(call.env, flags.json ? () => {} : print);
    reply(
      { ok: true, steps },
      () => "\nNext: `c2c install CLIENT`, then start two agents and ask one to write to the other.",
    );
  },
});

export default { demo };
