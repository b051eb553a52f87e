// From `c2c.toml` to a plan that the person has approved.
import { checkNewAlias, clientOfAlias } from "../../identity/aliases.ts";
import { exists, writeDurably } from "../../platform/files.ts";
import { programsOnPath } from "../../platform/programs.ts";
import { placeOf } from "../../repository/work/checkouts.ts";
import { type Commands, CONFIG_NAME, type Member, readConfig, type TeamConfig } from "../../team/config.ts";
import { homeOf, isRunning, memberPath, rootOf } from "../../team/places.ts";
import { describeCommands, describePlan } from "../../team/plan.ts";
import { isAsApproved, type Plan, readRecord, updateRecord } from "../../team/record.ts";
import { starterFile } from "../../team/starter.ts";
import { TeamSession } from "../../team/tmux.ts";
import { UserError } from "../../util/errors.ts";
import { sameAlias } from "../../util/names.ts";
import * as v from "../../util/schema.ts";
import { type Call, operation } from "../operation.ts";
import { isInstalledHere } from "../setup/installations.ts";
import { launcherOf } from "../setup/start.ts";

/** Shows the person some lines, and returns only if they agree to them. */
export type Consent = (request: { lines: string[]; question: string }) => void;

/** Writes a starter file. */
export const teamInit = operation({
  name: "team_init",
  description: "Write a c2c.toml for the clients on this machine.",
  input: v.object({}),
  async run(call) {
    const root = rootOf(call), path = `${root}/${CONFIG_NAME}`;
    if (exists(path)) throw new UserError(`${path} is there already: edit it, or remove it and run this again`);
    const found = [];
    for (const client of call.clients.filter(({ launcher }) => launcher)) {
      if (programsOnPath((await client.launcher!()).program, call.env).length > 0) found.push(client);
    }
    if (found.length === 0) {
      throw new UserError(`No client is on the PATH: install one of ${startable(call).join(", ")}`);
    }
    const lacking = found.filter((client) => !isInstalledHere(call, client));
    const clients = [...found.filter((client) => !lacking.includes(client)), ...lacking].map(({ name }) => name);
    const { branch } = await placeOf(root);
    writeDurably(path, new TextEncoder().encode(starterFile({ clients, base: branch })), 0o644);
    return { ok: true, path, clients };
  },
});

/** The repository's file, if it has one. */
export function configOf(call: Call): Promise<TeamConfig | undefined> {
  return readConfig(rootOf(call), startable(call));
}

/** What `team up` would do. It refuses a file with no members, and a client that is not there. */
export async function planOf(call: Call): Promise<{ plan: Plan; lines: string[]; isApproved: boolean }> {
  const config = await configOf(call), path = `${rootOf(call)}/${CONFIG_NAME}`;
  if (!config) throw new UserError(`There is no ${path}: \`c2c team init\` writes one`);
  if (config.members.length === 0) {
    throw new UserError(`${path} names no member: add a line [[members]] with an alias and a client below it`);
  }
  const { root, base } = await homeOf(call, config.base), members: Plan["members"] = [];
  for (const member of config.members) {
    checkNewAlias(call, member.alias, { generated: clientOfAlias(call, member.alias)?.name === member.client });
    const { client, launcher } = await launcherOf(call, member.client);
    if (programsOnPath(launcher.program, call.env).length === 0) {
      throw new UserError(
        `${member.alias} needs ${client.title}, and "${launcher.program}" is not on the PATH: install it, or change \`client\` in ${path}`,
      );
    }
    if (!launcher.lendsPlugin && !isInstalledHere(call.fork({ cwd: root }), client)) {
      throw new UserError(
        `${member.alias} could not be woken, since c2c is not installed in ${client.title}: run \`c2c install ${client.name}\``,
      );
    }
    members.push({ ...member, grants: launcher.grants });
  }
  const plan = { ...config, base, members };
  const lines = describePlan(plan, ({ alias, branch }) => branch ? memberPath(call, alias) : root);
  return { plan, lines, isApproved: isAsApproved(plan, readRecord(call).plan) };
}

/** The plan, which the person is asked about unless they have approved just this one before. */
export async function approvedPlan(call: Call, consent: Consent): Promise<Plan> {
  new TeamSession(call).requireTmux();
  const { plan, lines, isApproved } = await planOf(call), { setup, check } = plan, earlier = readRecord(call).plan;
  if (isApproved) return plan;
  consent({ lines, question: earlier ? "The plan has changed. Go on with this one?" : "Start this team?" });
  updateRecord(call, () => ({ plan, commands: { setup, check } }));
  for (const member of earlier?.members ?? []) noteIfStale(call, { member, plan });
  return plan;
}

/** What the repository's file says of merges. The person is asked about its commands, unless they have approved them. */
export async function approvedMerging(call: Call, consent: Consent): Promise<{ commands: Commands; base?: string }> {
  const { setup, check, base } = await configOf(call) ?? {}, commands = { setup, check };
  if (check && !isAsApproved(commands, readRecord(call).commands)) {
    const lines = [
      ...describeCommands(commands),
      "That runs code which agents wrote, as you and outside their sandboxes.",
    ];
    consent({ lines, question: `Run what ${CONFIG_NAME} names?` });
    updateRecord(call, () => ({ commands }));
  }
  return { commands, base };
}

/** Says if a running member is no longer as the plan has it, since `team up` never interrupts one. */
function noteIfStale(call: Call, { member, plan }: { member: Member; plan: Plan }): void {
  const { alias } = member, successor = plan.members.find((each) => sameAlias(each.alias, alias));
  if (!isRunning(call, alias)) return;
  const launchOf = ({ client, model, args, prompt, branch, edits }: Member): string =>
    JSON.stringify([client, model, args, prompt, branch, edits]);
  if (!successor) call.note(`note: ${alias} is no longer a member, and still runs: \`c2c stop ${alias}\` ends it`);
  else if (launchOf(successor) !== launchOf(member)) {
    call.note(`note: ${alias} still runs as it was started: run \`c2c stop ${alias}\`, then \`c2c team up\``);
  }
}

function startable({ clients }: Call): string[] {
  return clients.filter(({ launcher }) => launcher).map(({ name }) => name);
}
