import { type Agent, type ListName, OUTDATED, type Party, REMOTE, type Status } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon, type IconName } from "./icons.tsx";
import { qualifierOf } from "./names.ts";
import type { ComponentChildren, VNode } from "./preact.ts";
import { isPerson, STATUS_NAMES, statusesOf } from "./words.ts";

const HUES = [25, 55, 95, 145, 175, 205, 240, 300, 325, 355];
const PERSONS_HUE = 272;

/** The hue by which a party is known all over the page. */
export function hueOf(party: Party): { "--hue": number } {
  const hash = party.id ?? [...party.alias].reduce((sum, character) => sum + character.codePointAt(0)!, 0);
  return { "--hue": isPerson(party) ? PERSONS_HUE : HUES[hash * 3 % HUES.length]! };
}

/** One or two letters that stand for a party. */
export function initialsOf(party: Party): string {
  if (isPerson(party)) return "You";
  const [first = "", second] = party.alias.split(/[-_.@]/).filter(Boolean);
  return second ? `${first[0]}${second[0]}`.toUpperCase() : first.charAt(0).toUpperCase() + first.charAt(1);
}

/** A party's badge, with its status if it is given one. */
export function Avatar({ party, status }: { party: Party; status?: Status }): VNode {
  return (
    <span class={`avatar ${isPerson(party) ? "person" : ""}`} style={hueOf(party)} aria-hidden="true">
      {initialsOf(party)}
      {status && <i class={`dot ${status}`} />}
    </span>
  );
}

/** A party's name, which leads to the agent if the roster has it. */
export function Name({ party }: { party: Party }): VNode {
  const { overview, select } = useBoard();
  const qualifier = qualifierOf(party, overview);
  const text = <>{isPerson(party) ? "You" : party.alias}{qualifier && <small>{` (${qualifier})`}</small>}</>;
  if (!overview.agents.some(({ id }) => id === party.id)) return <span class="name">{text}</span>;
  return <button type="button" class="name" tabIndex={-1} onClick={() => select(party.id)}>{text}</button>;
}

/** A status in words. */
export function StatusLabel({ status }: { status: Status }): VNode {
  return <span class={`status ${status}`}>{STATUS_NAMES[status]}</span>;
}

/** c2c's own words, whose commands are between backticks. They are for the machine that is shown, unless `isLocal`. */
export function Prose({ text, isLocal }: { text: string; isLocal?: boolean }): VNode {
  const where = REMOTE && !isLocal && text.includes("`c2c ") && ` (on ${REMOTE})`;
  return <>{text.split("`").map((part, at) => at % 2 ? <code key={at}>{part}</code> : part)}{where}</>;
}

/** Says why one part of the page is not up to date, if it is not. */
export function Trouble({ text }: { text?: string }): VNode | null {
  if (!text) return null;
  return (
    <p class="trouble remedy halted">
      <Prose text={text} isLocal />
    </p>
  );
}

/** The way to the rest of one of the overview's lists, if some of it is `hidden`. */
export function ShowMore({ list, hidden }: { list: ListName; hidden: number }): VNode | null {
  const { overview, showMore } = useBoard();
  if (hidden <= 0) return null;
  if (overview.schedules_total === undefined) return <p class="quiet">And {hidden} more. {OUTDATED}</p>;
  return <button type="button" class="button earlier" onClick={() => showMore(list)}>Show more ({hidden} left)</button>;
}

/** Says why there is nothing here, and what would bring something. */
export function Empty(
  { icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren },
): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** Buttons of which one is chosen. */
export function Choice<Value extends string | number>(
  { label, options, value, onChange }: {
    label: string;
    options: readonly (readonly [Value, string, string?])[];
    value: Value;
    onChange: (value: Value) => void;
  },
): VNode {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([option, text, title]) => (
        <button
          type="button"
          key={option}
          title={title}
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

/** A button that shows only an icon. */
export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }): VNode {
  return (
    <button type="button" class={`icon-button ${icon}`} aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

/** Makes Enter send a text box's form. Shift-Enter, and Enter on a touch screen, begin a new line. */
export function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  (event.currentTarget as HTMLTextAreaElement).form!.requestSubmit();
}

/** Each of an agent's statuses in words, so that none hides another. */
export function StatusLabels({ agent }: { agent: Pick<Agent, "status" | "also"> }): VNode {
  return <span class="statuses">{statusesOf(agent).map((status) => <StatusLabel key={status} status={status} />)}
  </span>;
}
