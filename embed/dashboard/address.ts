import { useEffect, useState } from "./preact.ts";

/** The tabs. `agents` and `inbox` fill the middle of the page only where the screen has no column for them. */
export const VIEWS = ["agents", "timeline", "turns", "todos", "inbox", "network", "conflicts"] as const;

/** What fills the middle of the page. */
export type View = typeof VIEWS[number];

/** What the page shows. It is kept after the link's `#`, which no request carries. */
export interface Address {
  view: View;
  /** The id of the selected agent. */
  agent?: number;
  /** The words of a search. */
  q?: string;
  only?: "asks" | "rooms";
  /** The id of a message whose thread is open. */
  thread?: string;
  /** The row of a message around which the timeline is shown. */
  at?: number;
  /** The id of the repository whose to-dos are shown. */
  repo?: number;
}

/** Where the page is now. */
export function currentAddress(): Address {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const text = (name: string): string | undefined => parameters.get(name) || undefined;
  const number = (name: string): number | undefined => /^\d{1,15}$/.test(text(name) ?? "") ? +text(name)! : undefined;
  return {
    view: VIEWS.find((view) => view === text("view")) ?? "agents",
    agent: number("agent"),
    q: text("q"),
    only: (["asks", "rooms"] as const).find((only) => only === text("only")),
    thread: text("thread"),
    at: number("at"),
    repo: number("repo"),
  };
}

/** Changes parts of the address. Back undoes that, unless it `replaces` the last step. */
export function go(changes: Partial<Address>, { replaces = false } = {}): void {
  const before = currentAddress(), hash = hashOf({ ...before, ...changes });
  if (hash === hashOf(before)) return;
  history[replaces ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new Event("popstate"));
}

/** Opens the thread of a message. */
export function openThread(messageId: string): void {
  go({ view: "timeline", thread: messageId });
}

/** Shows a message among all the mail of its time or, with no row, the latest mail. */
export function showInTimeline(row: number | undefined): void {
  go({ view: "timeline", at: row, agent: undefined, q: undefined, only: undefined, thread: undefined });
}

/** The address, as it changes. */
export function useAddress(): Address {
  const [, show] = useState(location.hash);
  useEffect(() => {
    const update = (): void => show(location.hash);
    addEventListener("popstate", update);
    update();
    return () => removeEventListener("popstate", update);
  }, []);
  return currentAddress();
}

function hashOf(address: Address): string {
  const given = Object.entries(address).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`;
}
