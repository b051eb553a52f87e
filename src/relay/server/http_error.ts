import type { ContentfulStatusCode } from "hono/utils/http-status";

/** A request that the relay turns down. Its message goes to the caller, so it must reveal nothing of anyone else's. */
export class HttpError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly detail: { code: string; message: string; retryAfterSeconds?: number },
  ) {
    super(detail.message);
  }
}

/** The error for something that is missing, revoked or not the caller's. The caller must not be able to tell which. */
export function forbidden(message: string): HttpError {
  return new HttpError(403, { code: "forbidden", message });
}
