import { Cron } from "croner";
import type { Schedule } from "../store/schedules.ts";
import { messageOf, UserError } from "../util/errors.ts";
import { quoted } from "../util/names.ts";

/** How a schedule repeats. */
export type Recurrence = Pick<Schedule, "cron" | "timeZone" | "everySeconds" | "dueAt">;

/** The first slot after `time`; `undefined` if there is none. Slots that were missed are passed over. */
export function slotAfter({ cron, timeZone, everySeconds, dueAt }: Recurrence, time: number): number | undefined {
  if (everySeconds !== null) return dueAt + (Math.floor((time - dueAt) / everySeconds) + 1) * everySeconds;
  if (cron === null) return undefined;
  // As in Debian's cron, either day field is enough to match, unless one of them starts with a star, as `*/2` does.
  const [, , dayOfMonth, , dayOfWeek] = cron.split(/ +/);
  const domAndDow = [dayOfMonth, dayOfWeek].some((field) => field?.startsWith("*"));
  const pattern = new Cron(cron, { timezone: timeZone ?? undefined, domAndDow });
  // In the hour that a change of clocks repeats, the library answers with that hour's first pass, which is over.
  for (let from = time; from < time + 2 * 3600; from += 60) {
    const slot = pattern.nextRun(new Date(from * 1000));
    if (!slot || slot.getTime() / 1000 > time) return slot ? slot.getTime() / 1000 : undefined;
  }
}

/** The first slot of a cron expression after `time`. It throws if the expression is malformed or never fires. */
export function firstCronSlot(cron: string, { timeZone, time }: { timeZone: string; time: number }): number {
  let problem = "it has no slot to come";
  try {
    if (!/^(@[a-z]+|[^\s:]{1,200}( +[^\s:]{1,200}){4})$/.test(cron)) throw new Error("it needs five fields");
    const slot = slotAfter({ cron, timeZone, everySeconds: null, dueAt: time }, time);
    if (slot !== undefined) return slot;
  } catch (error) {
    problem = messageOf(error).replace(/^CronPattern: /, "").slice(0, 120);
  }
  throw new UserError(
    `Cannot use the cron expression ${quoted(cron)} (${problem}): write "0 9 * * 1-5" for 9:00 on weekdays, or @hourly`,
  );
}
