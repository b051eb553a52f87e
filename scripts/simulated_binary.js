// Preloaded into Deno, this makes c2c take itself for a compiled binary: the script that has started it.
const called = Deno.env.get("C2C_SIMULATED_PATH") ?? `${import.meta.dirname}/c2c`;
Deno.env.delete("C2C_SIMULATED_PATH");
// Linux resolves the links in a program's own path, and macOS does not.
const own = Deno.env.has("C2C_SIMULATED_MAC") ? called : Deno.realPathSync(called);

Object.defineProperty(Deno, "build", { value: { ...Deno.build, standalone: true } });
Deno.execPath = () => own;

const { get: loadProcess } = Object.getOwnPropertyDescriptor(globalThis, "process");
Object.defineProperty(globalThis, "process", {
  get: () => new Proxy(loadProcess.call(globalThis), { get: (real, key) => key === "argv0" ? called : real[key] }),
});
