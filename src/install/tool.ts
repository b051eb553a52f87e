/** An operation as it is offered to a model. */
export interface Tool {
  name: string;
  description: string;
  inputSchema: { type: "object"; properties: Record<string, { type?: unknown; enum?: string[] }>; required?: string[] };
  /** It does messaging only, so a client may let it run without asking. */
  isPreApproved: boolean;
}
