import { type ActionResult, requestAction } from "./api.ts";
import type { Board } from "./board.ts";
import { IconButton, Prose } from "./parts.tsx";
import { useEffect, useState, type VNode } from "./preact.ts";

const SHOWN_MS = 4000;
const LONG_SHOWN_MS = 15_000;

/** Gives the means to act, and the toast that says what came of the latest action. A failure stays until the next. */
export function useActions(): { act: Board["act"]; toast: VNode } {
  const [outcome, tell] = useState<ActionResult & { hasFailed?: boolean }>();
  useEffect(() => {
    if (!outcome || outcome.hasFailed) return;
    const timer = setTimeout(() => tell(undefined), outcome.is_warning || outcome.undo ? LONG_SHOWN_MS : SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  const act: Board["act"] = async (name, input) => {
    try {
      tell(await requestAction(name, input));
      return true;
    } catch (error) {
      tell({ text: (error as Error).message, is_warning: true, hasFailed: true });
      return false;
    }
  };
  const undo = outcome?.undo;
  return {
    act,
    toast: (
      <div class="toasts" role="status">
        {outcome && (
          <p class={`toast ${outcome.is_warning ? "warning" : ""}`}>
            <span>
              <Prose text={outcome.text} />
            </span>
            {undo && <button type="button" class="link" onClick={() => act(undo.name, undo.input)}>Undo</button>}
            <IconButton icon="close" label="Dismiss" onClick={() => tell(undefined)} />
          </p>
        )}
      </div>
    ),
  };
}
