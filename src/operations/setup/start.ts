import type { KnownClient } from "../../client_api/client.ts";
import { exists } from "../../platform/files.ts";
import { isProgram, programsOnPath } from "../../platform/programs.ts";
import { discardOrders } from "../../supervisor/control.ts";
import { withoutIdentity } from "../../supervisor/environment.ts";
import { inBrokerOf, type Instance } from "../../supervisor/instance.ts";
import type { Launcher } from "../../supervisor/launcher.ts";
import { endSessions, orphanedReceivers } from "../../supervisor/leftovers.ts";
import { endLeftovers } from "../../supervisor/offspring.ts";
import { type LaunchOptions, settleOptions } from "../../supervisor/options.ts";
import { handleOf, instanceFor, requireInstance } from "../../supervisor/places.ts";
import { enlist, freeName, goesOnFrom } from "../../supervisor/registration.ts";
import { supervise } from "../../supervisor/supervisor.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, quoted } from "../../util/names.ts";
import { resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, text } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { parseRoomAddress } from "../rooms/access.ts";
import { autoJoin } from "../rooms/membership.ts";
import { isInstalledHere } from "./installations.ts";

const LAUNCH_FIELDS = {
  client: text("The client's name"),
  bin: optionalText("Its program, in place of the one on the PATH"),
  model: optionalText("The model"),
  prompt: optionalText("A first prompt"),
  auto_join: optionalText("Rooms to join, with commas between"),
  trust_folder: flag("Do not have the client ask whether this folder is trusted"),
  allow_edits: flag("Let the client edit files in this folder without asking"),
  reset_options: flag("Keep no option of its last run"),
  args: v.optional(v.array(v.string()), []),
  flags: v.optional(v.record(v.string(), v.optional(v.union([v.string(), v.boolean()]))), {}),
};

const START_INPUT = v.object({
  ...LAUNCH_FIELDS,
  name: optionalText("The instance's name"),
  alias: optionalText("Its alias, if that is not to be its name"),
  new_session: flag("Begin a new conversation, even if this name has had one"),
});

type StartInput = v.InferOutput<typeof START_INPUT>;

/** Runs a client on this terminal as a managed instance. */
export const start = operation({
  name: "start",
  description: "Run a client as a managed instance until it ends, and give its exit code.",
  input: START_INPUT,
  run: (call, input): Promise<number> => launch(call, input),
});

/** Starts a stopped instance again, where it was and with its conversation. */
export const resume = operation({
  name: "resume",
  description: "Run a stopped instance again, with its conversation, and give its exit code.",
  input: v.object({ ...LAUNCH_FIELDS, name: text("Its name or its alias in this repository, or its id") }),
  run(call, input): Promise<number> {
    const found = requireInstance(call, input.name), { instance, record } = found, { name } = instance;
    if (record.client !== input.client) {
      const command = `c2c resume ${record.client} ${handleOf(call, found)}`;
      throw new UserError(`"${name}" is not an instance of ${input.client}: run \`${command}\``);
    }
    if (!exists(record.cwd)) {
      throw new UserError(`"${name}" ran in ${record.cwd}, which is gone: run \`c2c new ${record.client} -n ${name}\``);
    }
    const there = inBrokerOf(call, record).fork({ cwd: record.cwd });
    const bin = input.bin && findProgram(call, input.bin);
    return launch(there, { ...input, name, bin, new_session: false }, instance);
  },
});

async function launch(outer: Call, input: StartInput, resumed?: Instance): Promise<number> {
  const { client, launcher } = await launcherOf(outer, input.client);
  const env = withoutIdentity(Deno.env.toObject(), outer.clients);
  if (outer.roots.named) env.C2C_MCP_BROKER_ROOT = outer.roots.named;
  else delete env.C2C_MCP_BROKER_ROOT;
  const call = outer.fork({ env: (name) => env[name]?.trim() || undefined });
  const alias = input.alias === undefined ? undefined : parseAlias(input.alias);

  endSessions(call, orphanedReceivers(call));
  const instance = resumed ?? instanceFor(call, input.name ?? alias ?? freeName(call, client.name));
  const { name } = instance, isFresh = input.new_session || (input.name ?? alias) === undefined;
  using lock = await instance.lock();
  const last = instance.read();
  if (!lock) {
    const where = last && last.cwd !== call.cwd ? ` in ${last.cwd}` : "";
    throw new UserError(`"${name}" is running already${where}: choose another name, or run \`c2c stop ${name}\``);
  }
  const keeps = !isFresh && !input.reset_options && goesOnFrom(call, { last, client: client.name });
  const { options, repeatsArgs, notes } = settleOptions(optionsIn(call, input), { last, keeps, launcher });
  const program = findProgram(call, options.bin ?? launcher.program);
  if (options.autoJoin !== undefined) env.C2C_MCP_AUTO_JOIN_ROOMS = options.autoJoin;
  const rooms = (env.C2C_MCP_AUTO_JOIN_ROOMS ?? "").split(",").map((room) => room.trim()).filter(Boolean)
    .map((room) => parseRoomAddress(call.store, room).address);

  discardOrders(instance);
  if (last?.agent) await endLeftovers(call, last); // Its supervisor was killed.
  return await supervise(call, {
    instance,
    record: enlist(call, instance, {
      ...options,
      client: client.name,
      alias,
      isFresh,
      sessionIdPrefix: launcher.sessionIdPrefix,
    }),
    launcher,
    program,
    env,
    prompt: input.prompt,
    repeatsArgs,
    onRegistered({ sessionId, alias }) {
      for (const room_id of rooms) autoJoin(call.fork({ sessionId }), room_id);
      call.note(`Starting ${client.title} as ${alias}${alias === name ? "" : ` (instance ${name})`}`);
      if (last && !isFresh && !goesOnFrom(call, { last, client: client.name })) {
        call.note(`This is a new conversation, since "${name}" last ran ${last.client} in ${last.cwd}`);
      }
      for (const note of notes) call.note(note);
      if (client.installer && !launcher.lendsPlugin && !isInstalledHere(call, client)) {
        call.note(`warning: c2c is not installed in ${client.title}: run \`c2c install ${client.name}\``);
      }
    },
  });
}

function optionsIn(call: Call, input: StartInput): LaunchOptions {
  return {
    bin: input.bin ? findProgram(call, input.bin) : undefined,
    model: input.model,
    autoJoin: input.auto_join,
    trustFolder: input.trust_folder,
    allowEdits: input.allow_edits,
    flags: Object.fromEntries(Object.entries(input.flags).flatMap(([name, value]) => value ? [[name, value]] : [])),
    args: input.args,
  };
}

/** A client that c2c can start. */
export async function launcherOf(call: Call, name: string): Promise<{ client: KnownClient; launcher: Launcher }> {
  const client = call.client(name);
  if (client?.launcher) return { client, launcher: await client.launcher() };
  const known = call.clients.filter(({ launcher }) => launcher).map(({ name }) => name).join(", ");
  const plainly = client?.installer ? `. ${client.title} needs no wrapper after \`c2c install ${name}\`` : "";
  throw new UserError(`Cannot start ${quoted(name)}: choose ${known}${plainly}`);
}

function findProgram({ cwd, env }: Call, name: string): string {
  const path = name.includes("/") ? resolve(cwd, name) : programsOnPath(name, env)[0];
  if (path && isProgram(path)) return path;
  const problem = path ? "there is no such program" : "it is not on the PATH";
  throw new UserError(`Cannot run ${quoted(name)}: ${problem}. Install it, or give its path with --bin`);
}
