/** What a test file asks of the machine. */
export interface Weight {
  seconds: number;
  /** How many cores it keeps busy. One that mostly waits for a client takes a fraction. */
  cores: number;
}

/** A test file that is waiting its turn. */
export interface QueuedFile extends Weight {
  path: string;
}

const DECLARATION = /^\/\/ Takes about (\d+) s on (\d+(?:\.\d+)?) cores?\.$/m;
const UNDECLARED: Weight = { seconds: 5, cores: 0.65 };

/** Reads a line such as `// Takes about 90 s on 2 cores.` from a test file's text. */
export function weightOf(source: string): Weight {
  const [, seconds, cores] = DECLARATION.exec(source) ?? [];
  return seconds === undefined ? UNDECLARED : { seconds: Number(seconds), cores: Number(cores) };
}

/**
 * Runs every file, with as many side by side as there are cores for: an overloaded machine would starve a client's
 * hook of its two seconds. Files that fill the machine go first, then the longest, so that all cores finish together.
 */
export async function runQueue<File extends QueuedFile, Result>(
  files: readonly File[],
  { cores, run }: { cores: number; run: (file: File) => Promise<Result> },
): Promise<Result[]> {
  const share = (file: QueuedFile): number => Math.min(file.cores, cores);
  const fillsMachine = (file: QueuedFile): number => Number(share(file) === cores);
  const waiting = files.toSorted((a, b) => fillsMachine(b) - fillsMachine(a) || b.seconds - a.seconds);
  const running = new Set<Promise<void>>();
  const results: Result[] = [];
  // In hundredths, since sums of fractions drift, and a file that fills the machine would then never fit.
  const hundredths = (value: number): number => Math.round(value * 100);
  let free = hundredths(cores);
  while (waiting.length + running.size > 0) {
    const next = waiting.findIndex((file) => hundredths(share(file)) <= free);
    if (next < 0) {
      await Promise.race(running);
      continue;
    }
    const file = waiting.splice(next, 1)[0]!;
    free -= hundredths(share(file));
    const work: Promise<void> = run(file).then((result) => {
      results.push(result);
      free += hundredths(share(file));
      running.delete(work);
    });
    running.add(work);
  }
  return results;
}
