import type { KnownClient } from "../../client_api/client.ts";
import { exists } from "../../platform/files.ts";
import { isProgram, programsOnPath } from "../../platform/programs.ts";
import { discardOrders } from "../../supervisor/control.ts";
import { withoutIdentity } from "../../supervisor/environment.ts";
import { inBrokerOf, Instance } from "../../supervisor/instance.ts";
import type { Launcher } from "../../supervisor/launcher.ts";
import { endSessions, orphanedReceivers } from "../../supervisor/leftovers.ts";
import { endLeftovers } from "../../supervisor/offspring.ts";
import { freeName, recordFor } from "../../supervisor/registration.ts";
import { supervise } from "../../supervisor/supervisor.ts";
import { UserError } from "../../util/errors.ts";
import { parseAlias, parseRoomName, quoted } from "../../util/names.ts";
import { resolve } from "../../util/paths.ts";
import * as v from "../../util/schema.ts";
import { flag, optionalText, text } from "../fields.ts";
import { type Call, operation, perform } from "../operation.ts";
import { joinRoom } from "../rooms/membership.ts";
import { isInstalledHere } from "./_installations.ts";
import { requireInstance } from "./instances.ts";

const LAUNCH_FIELDS = {
  client: text("The client's name"),
  bin: optionalText("Its program, in place of the one on the PATH"),
  model: optionalText("The model"),
  prompt: optionalText("A first prompt"),
  auto_join: optionalText("Rooms to join, with commas between"),
  args: v.optional(v.array(v.string()), []),
  flags: v.optional(v.record(v.string(), v.optional(v.union([v.string(), v.boolean()]))), {}),
};

/** Runs a client on this terminal as a managed instance. */
export const start = operation({
  name: "start",
  description: "Run a client as a managed instance until it ends, and give its exit code.",
  input: v.object({
    ...LAUNCH_FIELDS,
    name: optionalText("The instance's name"),
    alias: optionalText("Its alias, if that is not to be its name"),
    new_session: flag("Begin a new conversation, even if this name has had one"),
  }),
  async run(outer, input): Promise<number> {
    const { client, launcher } = await launcherOf(outer, input.client);
    const env = withoutIdentity(Deno.env.toObject(), outer.clients);
    if (outer.roots.named) env.C2C_MCP_BROKER_ROOT = outer.roots.named;
    else delete env.C2C_MCP_BROKER_ROOT;
    if (input.auto_join !== undefined) env.C2C_MCP_AUTO_JOIN_ROOMS = input.auto_join;
    const call = outer.fork({ env: (name) => env[name]?.trim() || undefined });
    const rooms = (env.C2C_MCP_AUTO_JOIN_ROOMS ?? "").split(",").map((room) => room.trim()).filter(Boolean)
      .map(parseRoomName);
    const program = findProgram(call, input.bin ?? launcher.program);
    const alias = input.alias === undefined ? undefined : parseAlias(input.alias);

    endSessions(call, orphanedReceivers(call));
    const name = input.name ?? alias ?? freeName(call, client.name);
    const instance = new Instance(call, name);
    using lock = await instance.lock();
    if (!lock) {
      throw new UserError(
        `"${instance.name}" is running already: choose another name, or run \`c2c stop ${instance.name}\``,
      );
    }
    discardOrders(instance);
    const last = instance.read();
    if (last?.agent) await endLeftovers(call, last); // Its supervisor was killed.
    const record = recordFor(call, instance, {
      client: client.name,
      alias,
      bin: input.bin && program,
      model: input.model,
      args: input.args,
      isFresh: input.new_session || (input.name ?? alias) === undefined,
    });
    return await supervise(call, {
      instance,
      record,
      launcher,
      program,
      env,
      prompt: input.prompt,
      flags: input.flags,
      onRegistered({ sessionId, alias }) {
        for (const room_id of rooms) perform(call.fork({ sessionId }), joinRoom, { room_id, history_limit: 0 });
        call.note(`Starting ${client.title} as ${alias}${alias === name ? "" : ` (instance ${name})`}`);
        if (client.installer && !isInstalledHere(call, client)) {
          call.note(`warning: c2c is not installed in ${client.title}: run \`c2c install ${client.name}\``);
        }
      },
    });
  },
});

/** Starts a stopped instance again, where it was and with its conversation. */
export const resume = operation({
  name: "resume",
  description: "Run a stopped instance again, with its conversation, and give its exit code.",
  input: v.object({ ...LAUNCH_FIELDS, name: text("Its name or its alias") }),
  run(call, input): Promise<number> {
    const { instance: { name }, record } = requireInstance(call, input.name);
    if (record.client !== input.client) {
      throw new UserError(
        `"${name}" is not an instance of ${input.client}: run \`c2c resume ${record.client} ${name}\``,
      );
    }
    if (!exists(record.cwd)) {
      throw new UserError(`"${name}" ran in ${record.cwd}, which is gone: run \`c2c new ${record.client} -n ${name}\``);
    }
    const bin = input.bin === undefined ? record.bin : findProgram(call, input.bin);
    const there = inBrokerOf(call, record).fork({ cwd: record.cwd });
    return perform(there, start, { ...input, name, bin, model: input.model ?? record.model });
  },
});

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
