/** How one test, or one step of a test, ended. */
export interface TestResult {
  name: string;
  outcome: "passed" | "failed" | "skipped";
  seconds: number;
}

/** How one file's tests ended. */
export interface FileResult {
  path: string;
  seconds: number;
  tests: TestResult[];
}

const SLOWEST_SHOWN = 10;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** Reads the JUnit report that `deno test` writes. */
export function parseJunit(xml: string): TestResult[] {
  return xml.split("<testcase ").slice(1).map((element) => {
    const attribute = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(element)?.[1] ?? "";
    return {
      name: attribute("name").replace(/&(\w+);/g, (entity, name) => ENTITIES[name] ?? entity),
      outcome: /<(failure|error)\b/.test(element) ? "failed" : element.includes("<skipped") ? "skipped" : "passed",
      seconds: Number(attribute("time")),
    };
  });
}

/** How many tests ended in one way. */
export function countOf(files: readonly FileResult[], outcome: TestResult["outcome"]): number {
  return files.flatMap(({ tests }) => tests).filter((test) => test.outcome === outcome).length;
}

/** The lines that end a run. The last is `N passed, N failed`, which `.ci/run` reads. */
export function summaryOf(files: readonly FileResult[], seconds: number): string[] {
  const tests = files.flatMap(({ path, tests }) => tests.map((test) => ({ ...test, name: `${path}: ${test.name}` })));
  const failures = tests.filter(({ outcome }) => outcome === "failed").map(({ name }) => `  ${name}`);
  return [
    ...files.length > 1 ? ["Slowest files:", ...slowest(files.map((file) => ({ ...file, name: file.path })))] : [],
    ...tests.length > SLOWEST_SHOWN ? ["Slowest tests:", ...slowest(tests)] : [],
    ...failures.length > 0 ? ["Failed:", ...failures] : [],
    `${countOf(files, "skipped")} skipped, in a run of ${Math.round(seconds)} s`,
    `${countOf(files, "passed")} passed, ${failures.length} failed`,
  ];
}

function slowest(items: readonly { name: string; seconds: number }[]): string[] {
  return items.toSorted((a, b) => b.seconds - a.seconds).slice(0, SLOWEST_SHOWN)
    .map(({ name, seconds }) => `${seconds.toFixed(1).padStart(7)} s  ${name}`);
}
