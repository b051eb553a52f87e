import type { ClaimSummary } from "./api.ts";
import { useBoard } from "./board.ts";
import { Name, Prose } from "./parts.tsx";
import type { VNode } from "./preact.ts";
import { ago, span } from "./words.ts";

/** What is claimed and queued for: by the selected agent and those who wait for it, or by all. */
export function Claims(): VNode {
  const { overview: { claims = [] }, selected } = useBoard();
  const shown = claims
    .filter(({ agent, waits_for }) => !selected || [agent, ...waits_for].some(({ id }) => id === selected.id));
  return (
    <>
      <h2>Claims</h2>
      {shown.length > 0
        ? <ul class="claims">{shown.map((claim) => <Claim key={claim.id} claim={claim} />)}</ul>
        : (
          <p class="quiet">
            <Prose text="None. With `c2c claim`, an agent says which files it is about to change, or takes a name such as `test-db`." />
          </p>
        )}
    </>
  );
}

function Claim({ claim: { agent, target, state, since, expires_at, waits_for } }: { claim: ClaimSummary }): VNode {
  const { overview: { now } } = useBoard();
  const ahead = waits_for.map(({ alias }) => alias).join(", ");
  return (
    <li>
      <span class="path">{target}</span>
      <Name party={agent} />
      {state === "queued"
        ? <span class="status halted">Queued {ago(since, now)}{ahead && `, behind ${ahead}`}</span>
        : <span class="quiet">Claimed {ago(since, now)}{expires_at && `, ends in ${span(expires_at - now)}`}</span>}
    </li>
  );
}
