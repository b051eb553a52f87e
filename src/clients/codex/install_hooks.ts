import { SHORT_POINTER } from "../../delivery/envelope.ts";
import { commandOf, hookArguments, unquoted } from "../../install/commands.ts";
import type { ConfigStep, DerivedStep, Edit, InstallOptions, Json, Planned } from "../../install/plan.ts";
import { preparedAnswerPath, printPreparedAnswer } from "../../install/prepared_hook.ts";
import { findFlagAndRing, HAS_CONTESTED_FILES, HAS_MAIL, NAMES_CONTESTED_FILE } from "../../install/tool_hook.ts";
import { realPath } from "../../platform/files.ts";
import { basename, dirname } from "../../util/paths.ts";
import { shellCommand } from "../../util/shell.ts";
import { type Handler, trustHash, trustKey } from "./trust.ts";

const HOOK_SECONDS = 10;
// This is the longest timeout that Codex allows for Interrupt and SessionEnd, which keep a person waiting.
const SHORT_HOOK_SECONDS = 3;
const HASHED_FIELDS = "command,timeout,type";
const GUARDED = /^exec \/bin\/sh -c 'p=\$\(cat\); id=.*(?: \|\| exit 0| ;; esac); printf %s "\$p" \| (.*)'$/;

type HooksFile = Pick<ConfigStep, "type" | "path">;
type Group = { matcher?: unknown; hooks?: unknown };

/** The steps that add c2c's hooks, and have Codex trust them. */
export function hookSteps(folder: string, options: InstallOptions): DerivedStep[] {
  const handlers = Object.entries(handlersByEvent(options));
  const toml: HooksFile = { type: "toml", path: `${folder}/config.toml` };
  const json: HooksFile = { type: "json", path: `${folder}/hooks.json` };
  // Codex warns when both files have hooks.
  const fileIn = (planned: Planned): HooksFile => hasHooks(planned, json) && !hasHooks(planned, toml) ? json : toml;

  const add: DerivedStep = (planned) => [{
    ...fileIn(planned),
    edits: handlers.map(([event, handler]) => (
      { type: "items", at: ["hooks", event], items: [{ hooks: [handler] }], members: "hooks", ours: isOurHandler }
    )),
  }];
  const trust: DerivedStep = (planned) => {
    const file = fileIn(planned);
    const path = pathInKeys(file, options);
    const edits = handlers.map(([event, handler]): Edit => {
      const groups = hooksIn(planned, file)[event] as Group[];
      const membersOf = (group: Group): unknown[] => [group?.hooks].flat();
      const isIt = (member: unknown): boolean => (member as Handler | undefined)?.command === handler.command;
      const group = groups.findIndex((one) => membersOf(one).some(isIt)), members = membersOf(groups[group]!);
      const key = trustKey({ file: path, event, group, handler: members.findIndex(isIt) });
      const found = members.find(isIt) as Handler, hash = trustHash(event, { ...handler, ...found });
      // Fields that the user has added change the hash. Codex stores the new hash once the user has reviewed the hook.
      const isDerived = groups[group]!.matcher === undefined && Object.keys(found).sort().join() === HASHED_FIELDS;
      const at = ["hooks", "state", key, "trusted_hash"];
      return { type: "set", at, value: hash, isDerived, ifAbsent: true, ours: (value) => value === hash };
    });
    return [{ ...toml, edits }];
  };
  return [add, trust];
}

/**
 * Moves the trust records of the user's hooks after an uninstall. Codex trusts a hook by its position, which changes
 * when c2c's hooks are removed from before it.
 */
export function movedTrust(
  { before, after }: Record<"before" | "after", Planned>,
  { folder, options }: { folder: string; options: InstallOptions },
): ConfigStep[] {
  const toml: HooksFile = { type: "toml", path: `${folder}/config.toml` };
  const state = { ...hooksIn(before, toml).state as Record<string, Json> };
  const moves = [toml, { type: "json", path: `${folder}/hooks.json` } as const].flatMap((file) => {
    const path = pathInKeys(file, options), left = placedHooks(hooksIn(after, file), path);
    return placedHooks(hooksIn(before, file), path).flatMap(({ key: from, identity }) => {
      const index = left.findIndex((hook) => hook.identity === identity);
      const to = index < 0 ? from : left.splice(index, 1)[0]!.key;
      return to !== from && from in state ? [{ from, to }] : [];
    });
  });
  const edits = [
    ...moves.map(({ from }): Edit => ({ type: "unset", at: ["hooks", "state", from], ours: () => true })),
    ...moves.map(({ from, to }): Edit => ({ type: "set", at: ["hooks", "state", to], value: state[from]! })),
  ];
  return edits.length > 0 ? [{ ...toml, edits }] : [];
}

function placedHooks(hooks: Record<string, unknown>, file: string): { key: string; identity: string }[] {
  return Object.entries(hooks).flatMap(([event, groups]) =>
    (Array.isArray(groups) ? groups as Group[] : []).flatMap((one, group) =>
      [one?.hooks].flat().map((hook, handler) => ({
        key: trustKey({ file, event, group, handler }),
        identity: JSON.stringify([event, one?.matcher, hook]),
      }))
    )
  );
}

// Codex resolves the links in CODEX_HOME, but not those in the path of its default folder.
function pathInKeys({ path }: HooksFile, { env }: InstallOptions): string {
  return env("CODEX_HOME") ? `${realPath(dirname(path))}/${basename(path)}` : path;
}

/** Whether a hook in Codex's config is one that upstream or any version of c2c wrote. */
export function isOurHandler(handler: unknown): boolean {
  const command = commandOf(handler), quotedRest = GUARDED.exec(command)?.[1];
  const guarded = quotedRest && unquoted(`'${quotedRest}'`);
  return hookArguments(guarded ?? command)?.[0] === "codex";
}

function handlersByEvent({ c2c, brokerRoot }: InstallOptions): Record<string, Handler> {
  const setRoot = brokerRoot ? ["env", `C2C_MCP_BROKER_ROOT=${brokerRoot}`] : [];
  const run = shellCommand([...setRoot, ...c2c, "hook", "codex"]);
  const hook: Handler = { type: "command", command: `exec ${run}`, timeout: HOOK_SECONDS };
  // The shell alone decides that this session has nothing to hand over or settle. Only the payload names the session.
  const unlessIdle = `${findFlagAndRing("$id", brokerRoot)}; ` +
    `${HAS_MAIL} || { ${HAS_CONTESTED_FILES} && ${NAMES_CONTESTED_FILE}; } || exit 0`;
  const unlessPrepared = `a=${preparedAnswerPath("$id")}; ${
    printPreparedAnswer(`*"\\"prompt\\":\\"${SHORT_POINTER}\\""*`)
  }`;
  // Codex runs a hook in the user's shell, which may not be a POSIX one.
  const guarded = (guard: string): Handler => {
    const script = `p=$(cat); id=\${p#*\\"session_id\\":\\"}; id=\${id%%\\"*}; ${guard}; printf %s "$p" | ${run}`;
    return { ...hook, command: `exec ${shellCommand(["/bin/sh", "-c", script])}` };
  };
  return {
    SessionStart: hook,
    UserPromptSubmit: guarded(unlessPrepared),
    PostToolUse: guarded(unlessIdle),
    Stop: hook,
    Interrupt: { ...hook, timeout: SHORT_HOOK_SECONDS },
    SessionEnd: { ...hook, timeout: SHORT_HOOK_SECONDS },
  };
}

function hooksIn(planned: Planned, { path, type }: HooksFile): Record<string, unknown> {
  return { ...planned.parse(path, type).hooks as object };
}

function hasHooks(planned: Planned, file: HooksFile): boolean {
  return Object.values(hooksIn(planned, file)).some((groups) => Array.isArray(groups) && groups.length > 0);
}
