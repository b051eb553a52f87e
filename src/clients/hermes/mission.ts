import guard from "../../../embed/hermes/mission_guard.py" with { type: "text" };
import {
  AbsolutePath,
  type AdapterEnvironment,
  type DeliveryResult,
  MESSAGE_IS_DATA,
  type MissionAdapter,
  type MissionDelivery,
  requireRealFolder,
} from "../../mission/adapter.ts";
import { HarnessProcess, unlessAborted } from "../../mission/harness_process.ts";
import { requirePrivateFolder } from "../../mission/private_files.ts";
import { exists, makePrivateFolder, writeDurably } from "../../platform/files.ts";
import { isProgram } from "../../platform/programs.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { sha256Hex } from "../../util/hash.ts";
import { basename, dirname } from "../../util/paths.ts";
import { proveReading, sessionOf, type Task } from "./mission_proof.ts";
import { stickyProfile } from "./profile.ts";

interface Target {
  cwd: string;
  hermes_executable: string;
  state_db: string;
}

// A bundled plugin of this kind loads without a line in the user's config.
const MANIFEST = "name: c2c-mission-guard\nkind: backend\nprovides_hooks: [pre_tool_call]\n";
// The job's own time limit is this much longer, so that a receiver that is still running stops the job first.
const SPARE_SECONDS = 10;

/** Hermes, in a fresh one-shot job for each message, which can read that message and nothing else. */
export const adapter: MissionAdapter<Target> = {
  kind: "hermes",
  fields: { cwd: AbsolutePath, hermes_executable: AbsolutePath, state_db: AbsolutePath },
  command: "watch",
  provesReading: true,

  check({ cwd, hermes_executable, state_db }) {
    requireRealFolder(cwd);
    requirePrivateFolder(cwd);
    if (!isProgram(hermes_executable)) {
      throw new UserError(`Cannot run ${hermes_executable}: give the path that \`command -v hermes\` prints`);
    }
    const home = dirname(state_db), profile = stickyProfile(home);
    if (basename(state_db) !== "state.db" || !exists(`${home}/config.yaml`)) {
      throw new UserError(
        `Cannot use ${state_db}: give the state.db beside the config.yaml of a Hermes that is set up`,
      );
    }
    if (profile) {
      throw new UserError(`Hermes starts in its profile "${profile.name}": bind ${profile.folder}/state.db instead`);
    }
  },

  open: (target, host) =>
    Promise.resolve({
      deliver: (delivery) => runJob(delivery, { ...host, target }),
      [Symbol.asyncDispose]: () => Promise.resolve(),
    }),
};

async function runJob(
  delivery: MissionDelivery,
  options: AdapterEnvironment & { target: Target },
): Promise<DeliveryResult> {
  const { target, variables, signal, deadline } = options;
  const job = `${target.cwd}/${delivery.delivery_id}`;
  const task = writeTask(job, delivery);
  const startedAt = Date.now();
  const hermes = new HarnessProcess(target.hermes_executable, {
    args: ["--toolsets", "c2c_mission", "-z", task.prompt],
    cwd: job,
    streams: "null",
    env: {
      ...variables,
      HERMES_HOME: dirname(target.state_db),
      HERMES_BUNDLED_PLUGINS: `${job}/plugins`,
      C2C_MISSION_ARRIVAL: task.path,
      C2C_MISSION_SECONDS: String((deadline - startedAt) / 1000 + SPARE_SECONDS),
    },
  });
  const mishap = await unlessAborted(hermes.child.status, signal).then(
    ({ success, code }) => success ? "" : `Hermes exited with ${code} (${hermes.stderrTail.trim()}). `,
    (reason) => `${messageOf(reason)}, so the job was stopped. `,
  );
  await hermes[Symbol.asyncDispose]();

  // However the job ended, only its session says what it did.
  try {
    const session = sessionOf(target.state_db, { prompt: task.prompt, startedAt });
    const proof = proveReading(session, task);
    const evidence = { kind: "hermes_read_proof", job, ...proof, arrival_sha256: sha256Hex(task.content) };
    return { state: "processed", evidence };
  } catch (error) {
    throw new UserError(`${mishap}${messageOf(error)}. The job's files are in ${job}`);
  }
}

function writeTask(job: string, delivery: MissionDelivery): Task {
  const challenge = crypto.getRandomValues(new Uint8Array(16)).toHex();
  const path = `${job}/arrival.json`, content = JSON.stringify({ ...delivery, challenge }, null, 2);
  const plugin = `${job}/plugins/c2c-mission-guard`;
  makePrivateFolder(plugin);
  const files = { [path]: content, [`${plugin}/__init__.py`]: guard, [`${plugin}/plugin.yaml`]: MANIFEST };
  for (const [file, text] of Object.entries(files)) writeDurably(file, new TextEncoder().encode(text));
  const prompt = `A mission message has arrived. Call read_file once, on exactly the path on the last line, and use ` +
    `no other tool. ${MESSAGE_IS_DATA} Then answer with the value of the file's "challenge", and nothing else.\n${path}`;
  return { prompt, path, content, challenge };
}
