import type { Agent, Status } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import { Overlaps } from "./overlaps.tsx";
import { Avatar, Empty, Prose, StatusLabel, StatusLabels } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { counted, isStuck, remedyFor, statusesOf } from "./words.ts";

// With more agents than this, each gets fewer lines, and a box to find one by.
const ROOMY_UP_TO = 9;

/** Every agent, by repository, with those that are stuck first. */
export function Roster({ only }: { only?: Status }): VNode {
  const { overview: { agents, places, more_ended } } = useBoard();
  const [wanted, setWanted] = useState("");
  const placeOf = (agent: Agent): string => places.find(({ id }) => id === agent.broker_id)?.name ?? "";
  const isCrowded = agents.filter(({ status }) => status !== "ended").length > ROOMY_UP_TO;
  const matches = (agent: Agent): boolean =>
    [agent.alias, agent.client, agent.task, agent.branch, placeOf(agent)].join("\n").toLowerCase()
      .includes(wanted.trim().toLowerCase());
  const shown = agents.filter((agent) => (!only || statusesOf(agent).includes(only)) && matches(agent))
    .sort((a, b) => urgencyOf(b) - urgencyOf(a) || a.alias.localeCompare(b.alias, "en", { numeric: true }));
  const { running = [], ended = [] } = Object.groupBy(shown, ({ status }) => status === "ended" ? "ended" : "running");
  // In a long list, those that are stuck would be out of sight in their repositories.
  const stuck = isCrowded ? running.filter(isStuck) : [], others = running.filter((agent) => !stuck.includes(agent));
  const groups = places.toSorted((a, b) => a.name.localeCompare(b.name))
    .map((place) => ({ place, members: others.filter(({ broker_id }) => broker_id === place.id) }))
    .filter(({ members }) => members.length > 0);

  return (
    <nav class={`roster ${isCrowded ? "crowded" : ""}`} aria-label="Agents">
      {(isCrowded || wanted) && (
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Find an agent"
            placeholder="Find an agent"
            value={wanted}
            onInput={(event) => setWanted(event.currentTarget.value)}
          />
        </label>
      )}
      {stuck.length > 0 && (
        <section>
          <h2 class="heading">
            Stuck <small>{stuck.length}</small>
          </h2>
          {stuck.map((agent) => <Row key={agent.id} agent={agent} place={placeOf(agent)} />)}
        </section>
      )}
      {groups.map(({ place, members }) => (
        <section key={place.id}>
          <h2 class="heading" title={place.path}>
            <span>{place.name}</span> <small>{members.length}</small>
            {place.paused && <StatusLabel status="paused" />}
          </h2>
          {members.map((agent) => <Row key={agent.id} agent={agent} />)}
        </section>
      ))}
      {running.length === 0 && (only || wanted
        ? <Empty icon="search" title="No running agent matches" />
        : (
          <Empty icon="agents" title="No agent is running">
            <p>
              <Prose text="Run `c2c install` once, then start a coding agent as you always do. It appears here by itself." />
            </p>
          </Empty>
        ))}
      {ended.length > 0 && (
        <details>
          <summary class="heading">
            Ended <small>{ended.length + more_ended}</small>
          </summary>
          {ended.map((agent) => <Row key={agent.id} agent={agent} place={placeOf(agent)} />)}
          {more_ended > 0 && <p class="quiet">and {more_ended} that ended earlier</p>}
        </details>
      )}
    </nav>
  );
}

function urgencyOf(agent: Agent): number {
  return Number(isStuck(agent)) + Number(agent.status === "approval");
}

function Row({ agent, place }: { agent: Agent; place?: string }): VNode {
  const { selected, select } = useBoard();
  const { id, alias, client, branch, task, unread, open_asks } = agent, status = statusesOf(agent)[0]!;
  const isSelected = selected?.id === id;
  return (
    <button
      type="button"
      class="agent"
      data-id={id}
      aria-current={isSelected}
      onClick={() => select(isSelected ? undefined : id)}
    >
      <Avatar party={agent} status={status} />
      <span class="lines">
        <span class="line">
          <b>{alias}</b>
          <StatusLabels agent={agent} />
        </span>
        <span class="line facts">
          <span>
            {client ?? "Command line"}
            {place && ` · ${place}`}
            {branch && <Icon name="branch" />}
            {branch}
          </span>
          {open_asks > 0 && <span class="pill ask">{counted(open_asks, "ask")}</span>}
          {unread > 0 && <span class="pill">{unread} unread</span>}
        </span>
        {task && <span class="task">{task}</span>}
        <Overlaps agent={agent} />
        {isStuck(agent) && status !== "approval" && (
          <span class={`remedy ${status}`}>
            <Prose text={remedyFor(agent)} />
          </span>
        )}
      </span>
    </button>
  );
}
