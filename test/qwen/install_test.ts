import { provesSettings } from "../install/round_trip.ts";

provesSettings("qwen", {
  folder: ".qwen",
  culprits: [{ disableAllHooks: true }, { dualOutput: { inputFile: "/own" } }],
});
