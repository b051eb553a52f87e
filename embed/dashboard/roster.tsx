import { go } from "./address.ts";
import { type Agent, type PairedMachine, type Place, REMOTE, type Status } from "./api.ts";
import { useBoard } from "./board.ts";
import { draftNameAt, editDraft } from "./drafts.ts";
import { focusSoon } from "./focus.ts";
import { Icon } from "./icons.tsx";
import { Overlaps } from "./overlaps.tsx";
import { Avatar, Empty, IconButton, Prose, ShowMore, StatusLabel, StatusLabels } from "./parts.tsx";
import { useState, type VNode } from "./preact.ts";
import { ago, counted, isStuck, remedyFor, statusesOf } from "./words.ts";

// With more agents than this, each gets fewer lines, and a box to find one by.
const ROOMY_UP_TO = 9;
// More of those that have just ended would push the running ones out of sight.
const GONE_SHOWN = 4;

/** Every agent, by repository, with those that are stuck or have just ended first, and then those of paired machines. */
export function Roster({ only }: { only?: Status }): VNode {
  const { overview: { agents, places, more_ended }, machines, dismissEnds } = useBoard();
  const [wanted, setWanted] = useState("");
  const placeOf = (agent: Agent): string => places.find(({ id }) => id === agent.broker_id)?.name ?? "";
  const isCrowded = agents.filter(({ status }) => status !== "ended").length > ROOMY_UP_TO;
  const isWanted = (...facts: unknown[]): boolean =>
    facts.join("\n").toLowerCase().includes(wanted.trim().toLowerCase());
  const matches = (agent: Agent): boolean =>
    isWanted(agent.alias, agent.client, agent.task, agent.branch, placeOf(agent));
  const isNarrowed = Boolean(only || wanted);
  const shown = agents.filter((agent) => (!only || statusesOf(agent).includes(only)) && matches(agent))
    .sort((a, b) => urgencyOf(b) - urgencyOf(a) || a.alias.localeCompare(b.alias, "en", { numeric: true }));
  const running = shown.filter(({ status }) => status !== "ended");
  // The overview has these with the latest first.
  const allEnded = agents.filter((agent) => agent.status === "ended" && shown.includes(agent));
  const allGone = allEnded.filter((agent) => statusesOf(agent)[0] === "gone");
  const gone = isNarrowed ? allGone : allGone.slice(0, GONE_SHOWN);
  const ended = allEnded.filter((agent) => !gone.includes(agent)), hidden = isNarrowed ? 0 : more_ended;
  const paired = machines.map((machine) => ({
    ...machine,
    agents: machine.agents.filter(({ alias, client, task, statuses }) =>
      (!only || statuses.includes(only)) && isWanted(alias, client, task)
    ),
  })).filter(({ agents }) => agents.length > 0 || !isNarrowed);
  // In a long list, those that are stuck would be out of sight in their repositories.
  const stuck = isCrowded ? running.filter(isStuck) : [], others = running.filter((agent) => !stuck.includes(agent));
  const groups = places.toSorted((a, b) => a.name.localeCompare(b.name))
    .map((place) => ({ place, members: others.filter(({ broker_id }) => broker_id === place.id) }))
    .filter(({ place, members }) => members.length > 0 || (place.paused && !isNarrowed));

  return (
    <nav class={`roster ${isCrowded ? "crowded" : ""}`} aria-label="Agents" tabIndex={-1}>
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
      {gone.length > 0 && (
        <section>
          <h2 class="heading">
            Just ended <small>{allGone.length}</small>
            <button type="button" class="link" onClick={dismissEnds}>Dismiss</button>
          </h2>
          {gone.map((agent) => <Row key={agent.id} agent={agent} place={placeOf(agent)} />)}
          {allGone.length > gone.length && (
            <p class="quiet">The other {allGone.length - gone.length} are under Ended.</p>
          )}
        </section>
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
          <PlaceHeading place={place} count={members.length} />
          {members.map((agent) => <Row key={agent.id} agent={agent} />)}
        </section>
      ))}
      {running.length === 0 && !(isNarrowed && gone.length + paired.length > 0) && (isNarrowed
        ? <Empty icon="search" title="No running agent matches" />
        : (
          <Empty icon="agents" title="No agent is running">
            <p>
              <Prose text="Run `c2c install` once, then start a coding agent as you always do. It appears here by itself." />
            </p>
          </Empty>
        ))}
      {paired.map((machine) => <Machine key={machine.name} machine={machine} />)}
      {ended.length + hidden > 0 && (
        <details>
          <summary class="heading">
            Ended <small>{ended.length + hidden}</small>
          </summary>
          {ended.map((agent) => <Row key={agent.id} agent={agent} place={placeOf(agent)} />)}
          <ShowMore list="ended" hidden={more_ended} />
        </details>
      )}
    </nav>
  );
}

function PlaceHeading({ place: { id, name, path, paused }, count }: { place: Place; count: number }): VNode {
  const { act } = useBoard();
  return (
    <div class="heading place">
      <h2 title={path}>{name}</h2>
      <small>{count || ""}</small>
      {paused && <StatusLabel status="paused" />}
      {!REMOTE && (
        <IconButton
          icon={paused ? "resume" : "pause"}
          label={`${paused ? "Resume" : "Pause"} ${name}`}
          onClick={() => act("pause", { broker_id: id, on: !paused })}
        />
      )}
    </div>
  );
}

function Machine({ machine: { name, problem, agents } }: { machine: PairedMachine }): VNode {
  const writeTo = (alias: string): void => {
    go({ view: "timeline", agent: undefined, thread: undefined });
    editDraft(draftNameAt({ view: "timeline" }), { to: `remote ${alias}`, parent: undefined });
    focusSoon("#compose");
  };
  return (
    <section aria-label={name}>
      <h2 class="heading">
        <span>{name}</span> <small>{agents.length}</small>
        <span class={`status ${problem ? "deaf" : "ended"}`}>{problem ? "Not reachable" : "Paired machine"}</span>
      </h2>
      {problem && (
        <p class="quiet">
          <Prose text={problem} />
        </p>
      )}
      {agents.map(({ alias, client, task, statuses: [status, ...also] }, at) => (
        <button
          type="button"
          key={at}
          class="agent"
          title={`Write to ${alias}`}
          onClick={() => writeTo(alias)}
        >
          <Avatar party={{ alias }} status={status} />
          <span class="lines">
            <span class="line">
              <b>{alias}</b>
              {status && <StatusLabels agent={{ status, also }} />}
            </span>
            <span class="line facts">{client ?? "Command line"}</span>
            {task && <span class="task">{task}</span>}
          </span>
        </button>
      ))}
    </section>
  );
}

function urgencyOf(agent: Agent): number {
  return Number(isStuck(agent)) + Number(agent.status === "approval");
}

function Row({ agent, place }: { agent: Agent; place?: string }): VNode {
  const { overview: { now }, selected, select } = useBoard();
  const { id, alias, client, branch, task, unread, open_asks } = agent, status = statusesOf(agent)[0]!;
  const isSelected = selected?.id === id;
  return (
    <button
      type="button"
      class="agent"
      id={`agent-${id}`}
      data-id={id}
      aria-current={isSelected}
      onClick={() => select(isSelected ? undefined : id)}
    >
      <Avatar party={agent} status={status} />
      <span class="lines">
        <span class="line">
          <b>{alias}</b>
          {agent.ended_at
            ? <span class={`status ${status}`}>Ended {ago(agent.ended_at, now)}</span>
            : <StatusLabels agent={agent} />}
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
