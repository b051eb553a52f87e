import type { Address } from "./address.ts";
import type { Agent, Entry, ListName, Overview, PairedMachine } from "./api.ts";
import { createContext, useContext } from "./preact.ts";

/** What every part of the page shares. */
export interface Board {
  overview: Overview;
  machines: PairedMachine[];
  address: Address;
  /** The agent to which the middle of the page is narrowed. */
  selected?: Agent;
  select(id: number | undefined): void;
  /** Opens the view of conflicts and claims: those of one agent, or everyone's. */
  showConflicts(id?: number): void;
  /** Makes one of the overview's lists longer. */
  showMore(list: ListName): void;
  /** Stops pointing out the agents that have just ended. */
  dismissEnds(): void;
  /** Aims the composer at a message. */
  replyTo(entry: Entry): void;
  /** Has c2c do something, tells the person what came of it, and says whether it was done. */
  act(name: string, input: object): Promise<boolean>;
}

/** Carries the {@link Board}. */
export const BoardContext = createContext<Board | undefined>(undefined);

/** The board, for a part below the one that provides it. */
export function useBoard(): Board {
  return useContext(BoardContext)!;
}
