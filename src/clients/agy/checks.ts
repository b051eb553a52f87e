import { type Check, type CheckContext, disabled, type Finding } from "../../doctor/check.ts";
import { livenessOf } from "../../identity/liveness.ts";
import { readText } from "../../platform/files.ts";
import { isRow } from "../../platform/rows.ts";
import { listedPeers } from "../../store/peers.ts";
import { hooksFile } from "./install.ts";

/** What `doctor` looks at for agy, besides the drift of its files. */
export const checks: readonly Check[] = [
  { name: "agy-hooks", run: checkHooksLoad },
  { name: "agy-alias", run: checkAliases },
];

function checkHooksLoad({ context, installations }: CheckContext): Finding[] {
  const path = hooksFile(context), text = installations.length > 0 ? readText(path) : undefined;
  if (text === undefined) return [];
  const flaw = flawIn(text);
  if (!flaw && JSON.parse(text)?.c2c?.enabled === false) {
    const remedy = 'Take "enabled" out of the group "c2c", then start agy again';
    return disabled(`${path} has c2c's hooks switched off`, remedy);
  }
  if (!flaw) return [{ status: "ok", message: `${path} has none of the flaws for which agy drops it` }];
  return disabled(`${path} ${flaw}, so agy runs no hook at all`, "Fix that, then start agy again");
}

function flawIn(text: string): string | undefined {
  let flaw: string | undefined;
  try {
    const groups = JSON.parse(text, (_key, value) => {
      if (!isRow(value) || typeof value.command !== "string") return value;
      if (!Number.isInteger(value.timeout ?? 0)) flaw = "has a timeout that is no whole number";
      if ((value.type ?? "command") !== "command") flaw = 'has a command whose type is not "command"';
      return value;
    });
    // Each key is taken for a group's name, "enabled" and "$schema" too.
    const [stray] = Object.entries(groups ?? {}).find(([, group]) => typeof group !== "object") ?? [];
    return stray === undefined ? flaw : `has ${JSON.stringify(stray)} at its top level`;
  } catch {
    return "is not strict JSON, which allows no comment or trailing comma";
  }
}

function checkAliases({ context }: CheckContext): Finding[] {
  return listedPeers(context.store, "recent").filter(({ client, alias }) => client === "agy" && !/^agy-/i.test(alias))
    .filter((peer) => livenessOf(context, peer) !== "dead")
    .map(({ alias }) => ({
      status: "warning",
      code: "ALIAS",
      message: `The agy session "${alias}" has an alias that does not start with "agy-"`,
      remedy: "If you did not choose that name, it was inherited from another agent: start it with `c2c start agy`",
    }));
}
