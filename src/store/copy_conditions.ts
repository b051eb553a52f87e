// What the queries on `copies` mean by their conditions.

/** The condition on a copy that has not ended. */
export const IS_UNREAD = "endedAt IS NULL";

/** The condition on a copy whose body somebody has yet to read: its recipient or, if it came back, its sender. */
export const NEEDS_BODY = "(endedAt IS NULL OR ending = 'returned')";
