// Where a job's prompt, output and worktree are.
import { exists, mayRead, seekToEnd } from "../platform/files.ts";
import type { Job } from "../store/jobs.ts";
import type { Store } from "../store/store.ts";
import { unlessMissing } from "../util/errors.ts";

/** The folder of a job's files where no sandbox can write, if the user has such a place. */
export function protectedJobFolder({ protectedFolder }: Store, job: Pick<Job, "id">): string | undefined {
  return protectedFolder && `${protectedFolder}/jobs/${folderName(job)}`;
}

/** The folder of a job's files. It is in the state home for a job that was started in a sandbox, or by an earlier release. */
export function jobFolder(store: Store, job: Pick<Job, "id">): string {
  const guarded = protectedJobFolder(store, job);
  return guarded && exists(guarded) ? guarded : `${store.folder}/jobs/${folderName(job)}`;
}

/** The worktree that an earlier release made among a job's files, if it is still there. */
export function olderWorktree(store: Store, job: Job): string | undefined {
  const path = `${store.folder}/jobs/${folderName(job)}/worktree`;
  return exists(path) ? path : undefined;
}

/** A job's worktree, unless that is known to be gone. The store names it, so it is only fit to be shown. */
export function worktreeOfJob(store: Store, job: Job): string | undefined {
  const { worktree } = job;
  return worktree && (!mayRead(worktree) || exists(worktree)) ? worktree : olderWorktree(store, job);
}

/** Deletes a job's files. */
export function removeJobFiles(store: Store, job: Job): void {
  unlessMissing(() => Deno.removeSync(jobFolder(store, job), { recursive: true }));
}

/** The last bytes of a file as text, with its path if there is more. */
export function endOf(path: string, limit: number): string {
  using file = unlessMissing(() => Deno.openSync(path));
  if (!file) return "";
  const size = seekToEnd(file);
  const bytes = new Uint8Array(Math.min(size, limit));
  file.seekSync(size - bytes.length, Deno.SeekMode.Start);
  file.readSync(bytes);
  // Each byte that is not UTF-8 would grow to three.
  const text = new TextDecoder().decode(bytes).replaceAll("\ufffd", "?").trim();
  return size > limit ? `(The whole text is in ${path})\n…${text}` : text;
}

// Every sandbox can write the store, so an id from there must not choose a path.
function folderName({ id }: Pick<Job, "id">): string {
  return /^job-[\da-f]{8}$/.test(id) ? id : "job-unknown";
}
