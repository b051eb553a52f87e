import type { Claim } from "../store/claims.ts";
import { matches } from "../util/glob.ts";

export { type Claim, claimsIn } from "../store/claims.ts";

/** Whether a claim is on a file, which is given relative to the repository. */
export function covers({ kind, target }: Claim, path: string): boolean {
  return kind === "path" && matches(target, path);
}
