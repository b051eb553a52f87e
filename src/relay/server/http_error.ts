import type { ContentfulStatusCode } from "hono/utils/http-status";
import { MAX_REQUEST_BYTES } from "../wire.ts";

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

/** The error for a body over the limit, whether it came whole or in parts. */
export function oversizeRequest(): HttpError {
  const message = `The request is over the limit of ${MAX_REQUEST_BYTES} bytes: send less at once`;
  return new HttpError(413, { code: "too_large", message });
}
