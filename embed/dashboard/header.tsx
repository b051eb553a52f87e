import { REMOTE, type Status } from "./api.ts";
import { useBoard } from "./board.ts";
import { Icon } from "./icons.tsx";
import { showShortcuts } from "./keyboard.tsx";
import { IconButton } from "./parts.tsx";
import type { VNode } from "./preact.ts";
import { STATUS_NAMES, statusesOf } from "./words.ts";

interface HeaderProps {
  isLive: boolean;
  /** The status to which the roster is narrowed. */
  only?: Status;
  onOnly: (status: Status | undefined) => void;
}

/** The top of the page: how many agents are in each state, and the switches that concern them all. */
export function Header({ isLive, only, onOnly }: HeaderProps): VNode {
  const { overview: { agents, paused: isPaused }, act } = useBoard();
  const tallies = (Object.keys(STATUS_NAMES) as Status[])
    .map((status) => ({ status, count: agents.filter((agent) => statusesOf(agent).includes(status)).length }))
    .filter(({ status, count }) => status === only || (count > 0 && status !== "ended"));
  return (
    <header class="top">
      <h1>
        <img src="icon.svg" alt="" />c2c
      </h1>
      <span class="connection">
        <i class={`dot ${isLive ? "idle" : "deaf"}`} />
        {isLive ? "Live" : "Offline"}
        {REMOTE && ` · ${REMOTE} · read-only`}
      </span>
      <div class="tallies" role="group" aria-label="Show only agents in one state">
        {tallies.map(({ status, count }) => (
          <button
            type="button"
            key={status}
            class={`tally ${status}`}
            aria-pressed={status === only}
            onClick={() => onOnly(status === only ? undefined : status)}
          >
            <i class={`dot ${status}`} />
            <b>{count}</b> {STATUS_NAMES[status].toLowerCase()}
          </button>
        ))}
      </div>
      {!REMOTE && (
        <button
          type="button"
          class={`button ${isPaused ? "primary" : ""}`}
          onClick={() => act("pause_all", { on: !isPaused })}
        >
          <Icon name={isPaused ? "resume" : "pause"} />
          {isPaused ? "Resume all" : "Pause all"}
        </button>
      )}
      <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      <IconButton icon="keys" label="Keyboard shortcuts" onClick={showShortcuts} />
    </header>
  );
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = isDark ? "light" : "dark";
}
