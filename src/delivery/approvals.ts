import { isOlderThan, makePrivateFolder, namesIn, readText, removeFile, writeDurably } from "../platform/files.ts";
import { now, type Store } from "../store/store.ts";
import { waitUntil } from "../util/wait.ts";

// Verdicts are files beside the store, not rows in it, so that no code that handles mail can forge a verdict.

const LOOK_EVERY_MS = 200;

/** A tool call that waits for a person. */
export interface PendingApproval {
  token: string;
  alias: string;
  action: string;
  /** In seconds since the epoch. */
  expires_at: number;
}

/** What the person said. */
export interface ApprovalDecision {
  isAllowed: boolean;
  reason: string;
}

/** An open request, which disposing withdraws. */
export interface ApprovalRequest extends Disposable {
  token: string;
  /** Waits for the person's decision. Gives `undefined` on a timeout, or if `signal` is aborted. */
  verdict(signal?: AbortSignal): Promise<ApprovalDecision | undefined>;
}

/** Records that a tool call waits. Its token is new, so no earlier verdict can answer it. */
export function askForApproval(
  store: Store,
  { alias, action, timeoutMs }: { alias: string; action: string; timeoutMs: number },
): ApprovalRequest {
  const token = `ka_${crypto.randomUUID().slice(0, 8)}`, path = `${folderOf(store)}/${token}`;
  const pending: PendingApproval = { token, alias, action, expires_at: now() + timeoutMs / 1000 };
  makePrivateFolder(folderOf(store));
  write(`${path}.pending`, pending);
  return {
    token,
    async verdict(signal): Promise<ApprovalDecision | undefined> {
      const text = await waitUntil(() => readText(`${path}.verdict`), { timeoutMs, everyMs: LOOK_EVERY_MS, signal });
      return text ? JSON.parse(text) : undefined;
    },
    [Symbol.dispose]: () => [`${path}.pending`, `${path}.verdict`].forEach(removeFile),
  };
}

/** The requests whose time has not run out. */
export function pendingApprovals(store: Store): PendingApproval[] {
  return namesIn(folderOf(store)).filter((name) => name.endsWith(".pending"))
    .flatMap((name): PendingApproval[] => JSON.parse(readText(`${folderOf(store)}/${name}`) ?? "[]"))
    .filter(({ expires_at }) => expires_at > now());
}

/** Removes the files last written before a time, such as a killed hook leaves. The files of open requests stay. */
export function forgetApprovals(store: Store, before: number): void {
  const open = new Set(pendingApprovals(store).map(({ token }) => token));
  for (const name of namesIn(folderOf(store)).filter((name) => !open.has(name.split(".")[0]!))) {
    if (isOlderThan(`${folderOf(store)}/${name}`, before)) removeFile(`${folderOf(store)}/${name}`);
  }
}

/** Answers the request with this token, which must be one of {@link pendingApprovals}. */
export function giveVerdict(store: Store, token: string, verdict: ApprovalDecision): void {
  write(`${folderOf(store)}/${token}.verdict`, verdict);
}

function folderOf(store: Store): string {
  return `${store.folder}/approvals`;
}

function write(path: string, value: PendingApproval | ApprovalDecision): void {
  writeDurably(path, new TextEncoder().encode(JSON.stringify(value)));
}
