import type { Overview, Party, Place } from "./api.ts";

/** The places, with as many of its parent folders in each name as it takes to tell it from the others. */
export function withDistinctNames(places: readonly Place[]): Place[] {
  const tail = ({ path, name }: Place, depth: number): string => path?.split("/").slice(-depth).join("/") ?? name;
  return places.map((place) => {
    const namesakes = places.filter((other) => other.name === place.name && other.path !== place.path);
    let depth = 1;
    while (namesakes.some((other) => tail(other, depth) === tail(place, depth))) depth++;
    return depth === 1 ? place : { ...place, name: tail(place, depth) };
  });
}

/** What tells a party from another of its alias, if there is one: its repository, or that it has ended. */
export function qualifierOf({ id, alias }: Party, { agents, places }: Overview): string | undefined {
  if (id === undefined || !agents.some((other) => other.alias === alias && other.id !== id)) return undefined;
  const agent = agents.find((agent) => agent.id === id);
  return agent ? places.find(({ id }) => id === agent.broker_id)?.name : "ended";
}

/** A party's alias, with its {@link qualifierOf}. */
export function labelOf(party: Party, overview: Overview): string {
  const qualifier = qualifierOf(party, overview);
  return qualifier ? `${party.alias} (${qualifier})` : party.alias;
}
