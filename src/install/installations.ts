import { readManifests } from "./_manifest.ts";
import type { Installation } from "./plan.ts";

/** The installations recorded in a folder of manifests. Unlike the rest of the engine, it loads no parser. */
export function listInstallations(manifests: string): Installation[] {
  return [...readManifests(manifests).values()].map(({ client, project, profile, options }) => (
    { manifests, client, project, profile, options }
  ));
}
