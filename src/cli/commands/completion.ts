import bash from "../../../embed/completion/c2c.bash" with { type: "text" };
import fish from "../../../embed/completion/c2c.fish" with { type: "text" };
import zsh from "../../../embed/completion/c2c.zsh" with { type: "text" };
import { knownValues } from "../../operations/peers/known_values.ts";
import { escapeUntrustedLine } from "../../util/escape.ts";
import { type Command, command } from "../command.ts";
import { complete } from "../completion.ts";
import { group } from "../groups.ts";

const SET_UP = {
  bash: `echo 'eval "$(c2c completion bash)"' >> ~/.bashrc`,
  zsh: `echo 'eval "$(c2c completion zsh)"' >> ~/.zshrc`,
  fish: "c2c completion fish > ~/.config/fish/completions/c2c.fish",
};

const words = command({
  summary: "Print what fits the last word, a line for each; the scripts call this",
  operands: "[WORDS...]",
  async run({ call, operands, reply }) {
    const { COMMAND_FILES: files, SYNONYMS: synonyms } = await import("../table.ts");
    const found = await complete(operands, { files, synonyms }, (...wanted) => knownValues(call, ...wanted));
    reply(
      found,
      () =>
        typeof found === "string"
          ? `:${found}`
          : found.map(({ word, about }) =>
            about ? `${word}\t${escapeUntrustedLine(about).replaceAll("\t", " ")}` : word
          ),
    );
  },
});

function scriptFor(shell: keyof typeof SET_UP, script: string): Command {
  return command({
    summary: `Print the script for ${shell}`,
    examples: [SET_UP[shell]],
    run: ({ reply }) => reply({ shell, script }, () => script.trimEnd()),
  });
}

export default {
  completion: {
    ...group("completion", "Have your shell complete commands, aliases and rooms"),
    examples: Object.values(SET_UP),
  },
  "completion bash": scriptFor("bash", bash),
  "completion zsh": scriptFor("zsh", zsh),
  "completion fish": scriptFor("fish", fish),
  "completion words": words,
};
