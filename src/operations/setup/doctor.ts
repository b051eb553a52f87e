import type { Check, Finding, InstallationState } from "../../doctor/check.ts";
import { judgeInstallation } from "../../doctor/installation.ts";
import { judgePath, judgeRoots } from "../../doctor/other_c2c.ts";
import { judgePhone } from "../../doctor/phone.ts";
import { judgeRepositories } from "../../doctor/repository.ts";
import { checkSessions, rearm as startMissingReceivers } from "../../doctor/sessions.ts";
import { judgeSystem } from "../../doctor/system.ts";
import { importIfUnknown, requirePeerNamed } from "../../identity/addressing.ts";
import { requireCaller } from "../../identity/caller.ts";
import { history, unread } from "../../store/inbox.ts";
import type { Copy } from "../../store/messages.ts";
import { UserError } from "../../util/errors.ts";
import * as v from "../../util/schema.ts";
import { count, flag, optionalText } from "../fields.ts";
import { type Call, operation } from "../operation.ts";
import { clientsOnThisMachine, placeOf } from "./installations.ts";
import { inspectInstallations } from "./install.ts";

/** A finding, as it is reported. */
export interface FindingRow {
  check: string;
  status: Finding["status"];
  code: string;
  message: string;
  remedy?: string;
}

/** One thing to look at, whichever client it is about. */
interface Probe extends Pick<Check, "name" | "onlyByName"> {
  /** It is about the machine, so `doctor hooks` leaves it out. */
  isGeneral?: boolean;
  run(): Finding[] | Promise<Finding[]>;
}

/** Looks for whatever keeps mail from arriving. */
export const doctor = operation({
  name: "doctor",
  description: "Find what keeps mail from arriving, and say what to do about each finding.",
  input: v.object({
    only: optionalText("`hooks`, `relay`, or the name of one client's check"),
    fix: flag("Mend what c2c can mend by itself"),
    rearm: flag("Start the receivers that running sessions lack"),
  }),
  async run(call, { only, fix, rearm }): Promise<{ ok: boolean; findings: FindingRow[]; fixed: string[] }> {
    const fixed = rearm ? (await startMissingReceivers(call)).map(({ alias }) => `${alias} had no receiver`) : [];
    let findings = await examine(call, only);
    if (fix) {
      for (const finding of findings) {
        if (finding.status === "ok" || !finding.fix) continue;
        try {
          await finding.fix();
          fixed.push(finding.message);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          call.note(`warning: ${error.message}`);
        }
      }
      findings = await examine(call.fork(), only);
    }
    const rows = findings.map((finding): FindingRow => {
      const { check, status, code = status.toUpperCase(), message } = finding;
      return { check, status, code, message, remedy: status === "ok" ? undefined : finding.remedy };
    });
    return { ok: rows.every(({ status }) => status !== "failure"), findings: rows, fixed };
  },
});

/** How a peer's mail was sent. */
export const deliveryMode = operation({
  name: "delivery_mode",
  description: "How much of a peer's recent mail was sent to be pushed, and how much as deferrable.",
  input: v.object({
    alias: optionalText("The peer, if not the caller"),
    last: count("How many messages to count", 1000),
  }),
  run(call, { alias, last }) {
    const { store } = call;
    if (alias !== undefined) importIfUnknown(call, alias);
    const peer = alias === undefined ? requireCaller(call) : requirePeerNamed(call, alias, [call.broker.id]);
    const mail = [...unread(store, peer.id), ...history(store, peer.id, last)].filter(({ topic }) => topic === null)
      .sort((a, b) => b.ts - a.ts).slice(0, last);
    const tally = (copies: Copy[]): { total: number; push: number; deferrable: number } => {
      const deferrable = copies.filter(({ deferred }) => deferred).length;
      return { total: copies.length, push: copies.length - deferrable, deferrable };
    };
    const by_sender = [...Map.groupBy(mail, ({ fromAlias }) => fromAlias)]
      .map(([alias, copies]) => ({ alias, ...tally(copies) }));
    return { alias: peer.alias, ...tally(mail), by_sender };
  },
});

async function examine(call: Call, only: string | undefined): Promise<(Finding & { check: string })[]> {
  const isWanted = ({ name, onlyByName, isGeneral }: Probe): boolean =>
    only === undefined || only === "hooks" ? !onlyByName && !(only && isGeneral) : name === only;
  const findings = [];
  for (const { name, run } of (await probesOf(call)).filter(isWanted)) {
    try {
      findings.push(...(await run()).map((finding) => ({ ...finding, check: name })));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const remedy = "Fix that, then run `c2c doctor` again";
      findings.push({ check: name, status: "failure", message: error.message, remedy } as const);
    }
  }
  return findings;
}

async function probesOf(call: Call): Promise<Probe[]> {
  let inspection: Promise<InstallationState[]> | undefined;
  const installations = (): Promise<InstallationState[]> => inspection ??= inspectInstallations(call);
  const ofClients = await Promise.all(
    call.clients.map(async (client) =>
      (await client.checks?.() ?? []).map((check): Probe => ({
        ...check,
        async run() {
          const own = (await installations()).filter((installation) => installation.client === client.name);
          return await check.run({ context: call, installations: own });
        },
      }))
    ),
  );
  return [
    { name: "store", isGeneral: true, run: () => [judgeStore(call)] },
    { name: "program", isGeneral: true, run: async () => [await judgePath(call), ...judgeRoots(call)] },
    { name: "system", isGeneral: true, run: () => judgeSystem(call) },
    { name: "install", run: async () => judgeInstallations(call, await installations()) },
    ...ofClients.flat(),
    { name: "sessions", run: () => checkSessions(call) },
    { name: "repositories", isGeneral: true, run: () => judgeRepositories(call) },
    { name: "phone", isGeneral: true, run: () => judgePhone(call.store) },
    // This check runs only when it is named, since it contacts the relay.
    {
      name: "relay",
      onlyByName: true,
      run: async () => await (await import("../../doctor/relay.ts")).judgeRelay(call),
    },
  ];
}

function judgeStore({ store }: Call): Finding {
  store.checkIntegrity();
  return { status: "ok", message: `${store.path} is sound` };
}

function judgeInstallations(call: Call, installations: InstallationState[]): Finding[] {
  const absent = clientsOnThisMachine(call).filter(({ name }) => !installations.some(({ client }) => client === name));
  return [
    ...installations.map((installation) => judgeInstallation(installation, placeOf(call, installation))),
    ...absent.map(({ name, title }): Finding => ({
      status: "warning",
      code: "MISSING",
      message: `${title} is on this machine, but c2c is not installed in it`,
      remedy: `Run \`c2c install ${name}\``,
    })),
  ];
}
