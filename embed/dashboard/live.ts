import { type Answers, request } from "./api.ts";
import { news } from "./connection.ts";
import { useEffect, useMemo, useState } from "./preact.ts";

/** The latest answer to a question, and why there is no newer one. */
export interface Live<Result> {
  data?: Result;
  error?: string;
}

/** When to ask again, and what to show meanwhile. */
export interface LiveOptions {
  /** Also ask now and then, for what can change with nothing stored. */
  onTicks?: boolean;
  /** Go on showing the answer to the last question until this one has its own. */
  keepsLast?: boolean;
}

// However fast mail comes, a question is not asked more often than this, and a slow one leaves the server time.
const SHORTEST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 2000;

/** Asks a question, and again after each change. With no input it asks nothing. */
export function useLive<Name extends keyof Answers>(
  name: Name,
  input: object | undefined,
  options?: LiveOptions,
): Live<Answers[Name]> {
  const load = useMemo(() => input && (() => request<Answers[Name]>(name, input)), [name, JSON.stringify(input)]);
  return useLoaded(load, options);
}

/** Runs `load`, and again after each change or, if it failed, at the next tick. */
export function useLoaded<Result>(
  load: (() => Promise<Result>) | undefined,
  { onTicks = false, keepsLast = false }: LiveOptions = {},
): Live<Result> {
  const [state, setState] = useState<Live<Result> & { load?: unknown }>({});
  useEffect(() => {
    if (!load) return;
    const unmounted = new AbortController(), { signal } = unmounted;
    let isAsking = false, isStale = false, hasFailed = false;
    const refresh = async (): Promise<void> => {
      isStale = true;
      if (isAsking) return;
      isAsking = true;
      while (isStale && !signal.aborted) {
        isStale = false;
        const started = performance.now();
        const next: Live<Result> = await load().then((data) => ({ data }), ({ message }) => ({ error: message }));
        if (signal.aborted) return;
        hasFailed = next.error !== undefined;
        setState((old) => ({ load, data: keepsLast || old.load === load ? old.data : undefined, ...next }));
        const pause = Math.min(SHORTEST_PAUSE_MS + 2 * (performance.now() - started), LONGEST_PAUSE_MS);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
      isAsking = false;
    };
    news.addEventListener("change", refresh, { signal });
    news.addEventListener("tick", () => (onTicks || hasFailed) && refresh(), { signal });
    refresh();
    return () => unmounted.abort();
  }, [load]);
  return keepsLast || state.load === load ? state : {};
}
