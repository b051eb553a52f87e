// What `team up` shows the person, and tells each member.
import { shellCommand } from "../util/shell.ts";
import type { Commands, Member } from "./config.ts";
import type { Plan } from "./record.ts";

/** A plan in words. `folderOf` gives the folder in which a member works. */
export function describePlan(plan: Plan, folderOf: (member: Member) => string): string[] {
  const members = plan.members.flatMap((member) => {
    const { alias, client, model, role, branch, args, prompt, todos, edits, grants } = member;
    const facts = [
      `works in ${folderOf(member)}${branch ? `, on the branch ${branch}` : ""}`,
      args.length > 0 && `gets the options ${shellCommand(args)}`,
      `folder trust: ${grants.trust}`,
      `edit rights: ${edits ? grants.edits : "none from c2c, though some clients edit without asking by themselves"}`,
      `takes ${todos ? "any to-do" : "only the to-dos that are for it"}`,
      ...prompt?.trim().split("\n").map((line, index) => `${index === 0 ? "is told:" : " ".repeat(8)} ${line}`) ?? [],
    ];
    return [
      `${alias}: ${[client, model, role].filter(Boolean).join(", ")}`,
      ...facts.flatMap((fact) => fact ? `  ${fact}` : []),
    ];
  });
  const merging = plan.merge === "manual"
    ? [`You merge their work into ${plan.base}, with \`c2c team merge ALIAS\`.`]
    : [
      `Their work is merged into ${plan.base} at each \`c2c todo done\`, before you have read it.`,
      plan.check
        ? "The check then runs code that agents wrote, as you and outside their sandboxes."
        : "There is no `check`, so nothing tests it first.",
    ];
  return [...members, "", ...describeCommands(plan), ...merging];
}

/** The commands of a file, in words. */
export function describeCommands({ setup, check }: Commands): string[] {
  return [
    ...setup ? [`In each new worktree, c2c runs: ${setup}`] : [],
    ...check ? [`On the result of each merge, c2c runs: ${check}`] : [],
  ];
}

/** A member's first prompt. */
export function kickoffFor(member: Member, { members, base, merge }: Plan): string {
  const { alias, role, branch, prompt } = member;
  const others = members.filter((other) => other !== member)
    .map((other) => other.role && other.role !== other.alias ? `${other.alias} (${other.role})` : other.alias);
  const merger = merge === "auto" ? "c2c commits, checks and merges" : "Your user merges";
  return [
    `You are ${alias}${role && role !== alias ? `, a ${role}` : ""} in a c2c team${
      others.length > 0 ? ` with ${others.join(", ")}` : ""
    }.`,
    branch && `This folder is your own worktree. ${merger} what you leave in it into ${base}, so you need not commit.`,
    prompt?.trim(),
    'Do the to-dos that c2c mails you, whoever in the team added them. For now, only answer "Ready".',
  ].filter(Boolean).join("\n");
}
