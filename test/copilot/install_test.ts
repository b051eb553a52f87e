import { provesSettings } from "../install/round_trip.ts";

provesSettings("copilot", {
  folder: ".copilot",
  culprits: [
    { disableAllHooks: true },
    { enabledFeatureFlags: { EXTENSIONS: false } },
    { extensions: { disabledExtensions: ["user:c2c"] } },
  ],
});
