// What bounds the time and the space of a check. docs/reference/conflicts.md states those that users meet.

const MB = 1024 * 1024;

/** A larger file is not read from the disk, and a conflict in one has no hunks. */
export const MAX_FILE_BYTES = 8 * MB;
/** How many untracked files of one worktree are read. */
export const MAX_UNTRACKED_FILES = 2000;
/** How much those may hold together. */
export const MAX_UNTRACKED_BYTES = 64 * MB;
/** How many skipped files of one worktree are named. */
export const MAX_SKIPPED_NAMES = 100;
/** How many files of one conflict are named. */
export const MAX_FILES = 100;
/** How many hunks of one file are given. */
export const MAX_HUNKS = 20;
/** How many lines of text an excerpt holds. */
export const MAX_EXCERPT_LINES = 40;
/** How many bytes of text an excerpt holds. */
export const MAX_EXCERPT_BYTES = 4096;
/** The largest committed file that git may load to merge it. */
export const MAX_MERGED_BYTES = 256 * MB;
/** By how much the scratch objects may grow before they are thrown away. */
export const MAX_SCRATCH_GROWTH = 128 * MB;
/** How long one run of git may take. It would wait for ever on a pipe that stands in a file's place. */
export const GIT_TIMEOUT_MS = 60_000;
