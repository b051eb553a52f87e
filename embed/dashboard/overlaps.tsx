import type { Agent, ConflictSide } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import type { VNode } from "./preact.ts";

/** The agents of one side of a conflict, or its base branch. */
export function nameOf({ agents, branch }: ConflictSide): string {
  return agents.map(({ alias }) => alias).join(", ") || `branch ${branch}`;
}

/** Whom an agent conflicts with, and what it claims, in a line each. With `onOpen` the lines are buttons. */
export function Overlaps({ agent, onOpen }: { agent: Agent; onOpen?: () => void }): VNode {
  const { overview: { conflicts = [], claims = [] } } = useBoard();
  const isOn = ({ agents }: ConflictSide): boolean => agents.some(({ id }) => id === agent.id);
  const others = conflicts.flatMap(({ ours, theirs }) => isOn(ours) ? [theirs] : isOn(theirs) ? [ours] : []);
  const targets = (wanted: string): string[] =>
    claims.filter(({ agent: { id }, state }) => id === agent.id && state === wanted).map(({ target }) => target);
  const lines = [
    { icon: "conflicts", tone: "clash", lead: "Conflicts with", items: others.map(nameOf) },
    { icon: "claim", tone: "", lead: "Claims", items: targets("held") },
    { icon: "later", tone: "halted", lead: "Queued for", items: targets("queued") },
  ] as const;
  return (
    <>
      {lines.filter(({ items }) => items.length > 0).map(({ icon, tone, lead, items }) => {
        const content = (
          <>
            <Icon name={icon} />
            <span>{lead} {items.join(", ")}</span>
          </>
        );
        return onOpen
          ? <button type="button" key={lead} class={`overlap ${tone}`} onClick={onOpen}>{content}</button>
          : <span key={lead} class={`overlap ${tone}`}>{content}</span>;
      })}
    </>
  );
}
