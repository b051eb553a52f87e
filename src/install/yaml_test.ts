import assert from "node:assert/strict";
import { Home } from "./_testing.ts";
import { install, uninstall } from "./mod.ts";

const NAME = "config.yaml";
const enabling = (home: Home) => home.editing(NAME, { type: "items", at: ["plugins", "enabled"], items: ["c2c"] });

Deno.test("An item joins a YAML list in the form that the list has, and leaves without a trace", () => {
  const added = "plugins:\n  enabled:\n    - c2c\n";
  const cases = {
    "": added,
    "---\n# nothing yet\n": `---\n# nothing yet\n${added}`,
    "a: 1\n...\n": `a: 1\n${added}...\n`,
    "a: |+\n  kept\n\n": `a: |+\n  kept\n\n${added}`,
    "a:\n    b:\n# end\n": "a:\n    b:\nplugins:\n    enabled:\n        - c2c\n# end\n",
    "plugins:\n  enabled:\n  - one # first\n\nb: on\n": "plugins:\n  enabled:\n  - one # first\n  - c2c\n\nb: on\n",
    "plugins:\n  enabled: ['one']\n": "plugins:\n  enabled: ['one', c2c]\n",
    "plugins: {}\n": "plugins: {enabled: [c2c]}\n",
    "plugins: # none\n  # enabled: []\n": "plugins: # none\n  enabled:\n    - c2c\n  # enabled: []\n",
    "plugins:\n  enabled: null\n": "plugins:\n  enabled: [c2c]\n",
    "plugins: 1\nplugins:\n  x: 1\n": "plugins: 1\nplugins:\n  x: 1\n  enabled:\n    - c2c\n",
    "a: &a {k: 1}\nb:\n  <<: *a\n": `a: &a {k: 1}\nb:\n  <<: *a\n${added}`,
  };
  for (const [before, after] of Object.entries(cases)) {
    using home = new Home({ [NAME]: before });
    install(enabling(home), home.installation);
    assert.equal(home.read(NAME), after);
    uninstall(enabling(home), home.installation);
    assert.equal(home.read(NAME), before);
  }
});

Deno.test("YAML that is broken, endless or shared through an alias is refused with its line, and left as it is", () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join("");
  const cases: [string, RegExp][] = [
    ["a: 1\nkey: 'secret\n", /line 2: it is not valid YAML \(missing char\)/],
    ["a:\n\tb: 1\n", /line 2: it is not valid YAML \(tab as indent\)/],
    ["a: 1\n---\nb: 2\n", /line 2: it is not valid YAML \(multiple docs\)/],
    ["a: 1\nb: *secret\n", /line 2: .*alias/],
    [`a0: &a0 [x]\n${laughs}`, /alias/],
    ["a: &a [*a, *a]\n", /nested deeper than the limit|alias/],
    [`a: ${"[".repeat(200)}${"]".repeat(200)}\n`, /nested deeper than the limit/],
    [`a: ${"[".repeat(20_000)}${"]".repeat(20_000)}\n`, /nested deeper than the limit/],
    ["- one\n", /the top level must be an object/],
    ["plugins:\n  enabled: all\n", /line 2: "plugins.enabled" must be an array/],
    ["mine: &m [one]\nplugins:\n  enabled: *m\n", /line 3: .* cannot edit/],
    ["plugins:\n  enabled: &m [one]\nmine: *m\n", /line 2: .* cannot edit/],
  ];
  for (const [text, problem] of cases) {
    using home = new Home({ [NAME]: text });
    assert.throws(() => install(enabling(home), home.installation), (error: Error) => {
      assert.match(error.message, problem);
      return !error.message.includes("secret");
    });
    assert.equal(home.read(NAME), text);
  }
});
