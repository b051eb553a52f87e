import { type Agent, REMOTE } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import { Overlaps } from "./overlaps.tsx";
import { Avatar, IconButton, Prose, StatusLabels } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { ago, remedyFor, statusesOf } from "./words.ts";

/** All about the selected agent, and what can be done to it. */
export function Profile({ agent }: { agent: Agent }): VNode {
  const { overview, select, showConflicts, act } = useBoard();
  const [isPinging, setPinging] = useState(false);
  const { id: peer_id, alias, client, branch, worktree, task, wake, dnd, wakes_spent, wake_budget } = agent;
  const status = statusesOf(agent)[0]!;
  const facts = [
    client,
    overview.places.find(({ id }) => id === agent.broker_id)?.name,
    branch,
    agent.ended_at ? `ended ${ago(agent.ended_at, overview.now)}` : `active ${ago(agent.last_active_at, overview.now)}`,
  ];
  const wakes = `${wakes_spent}${wake_budget ? ` of ${wake_budget}` : ""} wakes spent`;
  const ping = async (): Promise<void> => {
    if (isPinging) return;
    setPinging(true);
    await act("ping", { peer_id });
    setPinging(false);
  };
  return (
    <section class="profile" aria-label={alias}>
      <Avatar party={agent} status={status} />
      <div class="who">
        <h2>
          {alias} <StatusLabels agent={agent} />
        </h2>
        <p class="quiet" title={worktree}>{facts.filter(Boolean).join(" · ")}</p>
      </div>
      {!REMOTE && agent.status !== "ended" && (
        <div class="actions">
          <button
            type="button"
            class="button"
            title="Prove that mail wakes it. This costs it a turn"
            aria-disabled={isPinging}
            onClick={ping}
          >
            <Icon name="ping" />
            <span>{isPinging ? "Pinging…" : "Ping"}</span>
          </button>
          <button type="button" class="button" aria-pressed={dnd} onClick={() => act("dnd", { peer_id, on: !dnd })}>
            <Icon name="quiet" />
            <span>Do not disturb</span>
          </button>
        </div>
      )}
      <IconButton icon="close" label="Show all agents" onClick={() => select(undefined)} />
      {task && <p class="wide">{task}</p>}
      <div class="wide overlaps">
        <Overlaps agent={agent} onOpen={() => showConflicts(peer_id)} />
      </div>
      <p class={`wide ${wake.expected === false ? `remedy ${status}` : "quiet"}`}>
        <Prose text={wake.expected ? `${wake.reason.replace(/^.*?; /, "")} · ${wakes}` : remedyFor(agent)} />
      </p>
    </section>
  );
}
