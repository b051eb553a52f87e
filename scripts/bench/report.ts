/** One figure, against its target. */
export interface Row {
  what: string;
  measured: string;
  target?: string;
  met?: boolean;
}

/** The value that this share of the samples does not exceed. */
export function percentile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1]!;
}

/** Prints a row of the table. */
export function printRow({ what, measured, target = "", met }: Row): void {
  console.log(
    `${what.padEnd(44)}${measured.padEnd(30)}${target.padEnd(24)}${met === undefined ? "" : met ? "met" : "MISSED"}`
      .trimEnd(),
  );
}
