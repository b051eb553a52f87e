import type { Board } from "./board.ts";
import { labelOf } from "./names.ts";
import type { VNode } from "./preact.ts";
import { counted } from "./words.ts";

/** An agent, or with no alias everyone in a broker. */
export interface Target {
  key: string;
  label: string;
  to?: string;
  broker_id?: number;
}

/** The targets of one repository or paired machine. */
export interface TargetGroup {
  name: string;
  targets: Target[];
}

/** Whom the person can write to. An agent that has ended stays while it is `chosen`, since mail waits for it. */
export function targetsOf({ overview, machines }: Board, chosen?: string): TargetGroup[] {
  const here = overview.places.map(({ id: broker_id, name }) => {
    const agents = overview.agents.filter((agent) => agent.broker_id === broker_id);
    const running = agents.filter(({ status }) => status !== "ended");
    const targets: Target[] = agents.filter((agent) => running.includes(agent) || chosen === `agent ${agent.id}`)
      .map((agent) => ({ key: `agent ${agent.id}`, label: labelOf(agent, overview), to: agent.alias, broker_id }));
    const all = { key: `all ${broker_id}`, label: `all ${counted(running.length, "agent")} in ${name}`, broker_id };
    return { name, targets: running.length > 1 || chosen === all.key ? [...targets, all] : targets };
  });
  const paired = machines.map(({ name, agents }) => ({
    name,
    targets: agents.map(({ alias }) => ({ key: `remote ${alias}`, label: alias, to: alias })),
  }));
  return [...here, ...paired].filter(({ targets }) => targets.length > 0);
}

/** The target with a key. */
export function findTarget(groups: readonly TargetGroup[], key: string | undefined): Target | undefined {
  return groups.flatMap(({ targets }) => targets).find((target) => target.key === key);
}

/** A menu of targets, in their groups. */
export function TargetMenu(
  { label, groups, value, onChange }: {
    label: string;
    groups: readonly TargetGroup[];
    value?: Target;
    onChange(key: string): void;
  },
): VNode {
  return (
    <select
      aria-label={label}
      required
      value={value?.key ?? ""}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      <option value="" disabled>{label}…</option>
      {groups.map(({ name, targets }, at) => (
        <optgroup key={at} label={name}>
          {targets.map(({ key, label }) => <option key={key} value={key}>{label}</option>)}
        </optgroup>
      ))}
    </select>
  );
}
