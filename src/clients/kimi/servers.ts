import type { Env } from "../../platform/env.ts";
import { namesIn } from "../../platform/files.ts";
import { forEachRow, number } from "../../platform/rows.ts";
import { kimiFolder } from "./folder.ts";

/** The port on which this process serves Kimi's API, if it is a `kimi web`. */
export function portServedBy(env: Env, pid: number | null | undefined): number | undefined {
  const instances = `${kimiFolder(env)}/server/instances`;
  let port: number | undefined;
  // The files sort by start time, and the last match wins, since a killed server leaves its file behind.
  for (const name of namesIn(instances).filter((name) => name.endsWith(".json"))) {
    forEachRow(`${instances}/${name}`, (row) => {
      if (row.pid === pid) port = number(row, "port");
      return true;
    });
  }
  return port;
}
