/** The members of a starter file. Each gets the next of the clients that were found. */
const MEMBERS = [
  {
    alias: "lead",
    lines: [
      'role = "lead"         # `c2c todo add --for lead` names a role, an alias or a client',
      "worktree = false      # it works in your own folder, so c2c gives it no edit rights and no to-dos",
      '# model = "…"         # by default, the one that the client is set to',
      '# args = ["…"]        # options for the client itself',
    ],
    prompt: "You plan, and do not edit. Split what I ask for into to-dos that are complete in themselves.\n" +
      "Add each with `c2c todo add`, with --after ID where it builds on another, and --for reviewer for a review.",
  },
  {
    alias: "builder-1",
    lines: ['role = "builder"', '# branch = "…"        # by default, c2c/builder-1'],
    prompt: "You build what a to-do asks for, with tests, and nothing else.",
  },
  {
    alias: "builder-2",
    lines: ['role = "builder"'],
    prompt: "You build what a to-do asks for, with tests, and nothing else.",
  },
  {
    alias: "reviewer",
    lines: [
      'role = "reviewer"',
      "todos = false         # it is given only the to-dos that are for its alias or its role",
      "edits = false         # c2c gives it no right to edit",
    ],
    prompt: "You review, and do not edit. Report the faults that you find, the worst first.",
  },
];

/** A commented `c2c.toml` for these clients, of which there must be at least one. */
export function starterFile({ clients, base = "main" }: { clients: readonly string[]; base?: string }): string {
  const members = MEMBERS.map(({ alias, lines, prompt }, index) =>
    ["[[members]]", `alias = "${alias}"`, `client = "${clients[index % clients.length]}"`, ...lines]
      .concat(prompt.includes("\n") ? `prompt = """\n${prompt}\n"""` : `prompt = "${prompt}"`).join("\n")
  );
  return `# The team that \`c2c team up\` starts. It shows its plan, and asks, before it runs anything in this file.

# The branch that work is merged into. By default, the one that is checked out here.
# base = ${JSON.stringify(base)}

# Runs in each new worktree. Name ignored files that a worktree needs, such as .env, in .worktreeinclude.
# setup = "npm ci"

# Runs on the result of a merge, after \`setup\`. If it fails, nothing is merged.
# check = "npm test"

# With "manual", you bring a member's work in with \`c2c team merge ALIAS\`.
# With "auto", c2c checks and merges it at each \`c2c todo done\`. The check then runs code
# that agents wrote, outside their sandboxes, before you have read it.
merge = "manual"

# Found on this machine: ${clients.join(", ")}.
${members.join("\n\n")}
`;
}
