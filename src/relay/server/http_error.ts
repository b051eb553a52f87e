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

/** The answer to a request for another's, a revoked or a missing thing. Those three must look alike. */
export function forbidden(message: string): HttpError {
  return new HttpError(403, { code: "forbidden", message });
}
