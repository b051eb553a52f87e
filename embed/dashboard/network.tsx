import type { Agent } from "./api.ts";
import { useBoard } from "./board.ts";
import { clashesOf, Graph } from "./graph.tsx";
import { useLive } from "./live.ts";
import { Choice, Empty, Name, Trouble } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";

const HOUR = 3600;
const PERIODS = [[HOUR, "Hour"], [24 * HOUR, "Day"], [7 * 24 * HOUR, "Week"]] as const;
const NEARLY_SPENT = 0.8;

/** Who talks to whom, and how much of its wake budget each agent has used. */
export function Network(): VNode {
  const { overview } = useBoard();
  const [seconds, setSeconds] = useState(24 * HOUR);
  const { data: flows, error } = useLive("flows", { seconds });
  const clashes = clashesOf(overview.conflicts ?? []);
  const running = overview.agents.filter(({ status }) => status !== "ended")
    .sort((a, b) => shareSpent(b) - shareSpent(a) || b.wakes_spent - a.wakes_spent);
  return (
    <div class="network">
      <header>
        <h2>Who talks to whom</h2>
        <Choice label="Period" options={PERIODS} value={seconds} onChange={setSeconds} />
      </header>
      <Trouble text={error} />
      {flows && flows.length + clashes.length > 0
        ? <Graph flows={flows} clashes={clashes} />
        : <div class="graph blank">{flows && <Empty icon="network" title="No mail in this period" />}</div>}
      {clashes.length > 0 && <p class="quiet caption">A dashed line joins two agents whose work conflicts.</p>}
      <header hidden={running.length === 0}>
        <h2>Wakes against the budget</h2>
      </header>
      <p class="quiet" hidden={running.length === 0}>
        Once an agent’s budget is spent, its mail waits, which stops a loop. A prompt from you in its session fills it.
      </p>
      <div class="budgets">
        {running.map((agent) => <Budget key={agent.id} agent={agent} />)}
      </div>
    </div>
  );
}

function shareSpent({ wakes_spent, wake_budget }: Agent): number {
  return wake_budget && Math.min(wakes_spent / wake_budget, 1);
}

function Budget({ agent }: { agent: Agent }): VNode {
  const { alias, wakes_spent, wake_budget } = agent, share = shareSpent(agent);
  return (
    <div class="budget">
      <Name party={agent} />
      <span
        class="bar"
        role="meter"
        aria-label={`Wakes of ${alias}`}
        aria-valuenow={wakes_spent}
        aria-valuemax={wake_budget || wakes_spent}
      >
        <i
          class={share === 1 ? "spent" : share >= NEARLY_SPENT ? "approval" : "busy"}
          style={{ width: `${share * 100}%` }}
        />
      </span>
      <span class="quiet">{wakes_spent} / {wake_budget || "∞"}</span>
    </div>
  );
}
