import type { Agent, Entry, Overview } from "./api.ts";
import { createContext, useContext } from "./preact.ts";

/** What fills the middle of the page. `agents` and `inbox` do so only where the screen has no column for them. */
export type View = "agents" | "timeline" | "turns" | "inbox" | "todos" | "network" | "conflicts";

/** What every part of the page shares. */
export interface Board {
  overview: Overview;
  /** The agent to which the middle of the page is narrowed. */
  selected?: Agent;
  select(id: number | undefined): void;
  /** Opens the view of conflicts and claims: those of one agent, or everyone's. */
  showConflicts(id?: number): void;
  /** Aims the composer at a message. */
  replyTo(entry: Entry | undefined): void;
  /** Has c2c do something, tells the person what came of it, and says whether it was done. */
  act(name: string, input: object): Promise<boolean>;
}

/** Carries the {@link Board}. */
export const BoardContext = createContext<Board | undefined>(undefined);

/** The board, for a part below the one that provides it. */
export function useBoard(): Board {
  return useContext(BoardContext)!;
}
