import { command } from "../command.ts";
import { runHookCommand } from "../hook.ts";

const hook = command({
  summary: "Answer a client's hook; `c2c install` sets this up",
  operands: "[CLIENT] [EVENT...]",
  access: "receiver",
  run: ({ operands }) => runHookCommand(operands),
});

export default { hook };
