import type { FileStep } from "./plan.ts";

// How the descriptions of c2c's skills, and of upstream's, begin.
const DESCRIPTIONS = [
  "Message the other coding agents on this machine",
  "This session is on c2c",
  "Use when joining or operating in a c2c agent swarm",
  String.raw`Use when messaging other AI coding agents \(`,
  String.raw`[\w ()]+ \+ c2c: use when messaging other AI coding agents`,
  "c2c messaging — send/receive DMs",
  "ACTIVE C2C SESSION",
];
const OURS = new RegExp(`^description: "?(${DESCRIPTIONS.join("|")})`, "m");

/** The step that writes a skill into its folder. A skill that the user wrote under the same name is kept. */
export function skillFile(folder: string, text: string): FileStep {
  return { type: "file", path: `${folder}/SKILL.md`, text, role: "advice", ours: (found) => OURS.test(found) };
}
