import assert from "node:assert/strict";
import { isPreApprovedScript } from "./pre_approved_script.ts";

Deno.test("isPreApprovedScript() allows one messaging command with literal text", () => {
  const scripts = [
    "c2c list",
    'c2c send bob@laptop "it is done; see #4" --json',
    `c2c reply 7f3a -- 'it'"'"'s $(literal)\n\`too\`' 'it'\\''s'`,
    "c2c rooms send ops - <<'END_MAIL'\n$(literal)\n END_MAIL\nEOF\nEND_MAIL\n",
  ];
  for (const script of scripts) assert.ok(isPreApprovedScript(script), script);
});

Deno.test("isPreApprovedScript() allows nothing chained, substituted or redirected, and no other command", () => {
  const endings = [
    ...["; id", " && id", " | sh", " &", "\nid", "\rid", " >file", " <file", " $(id)", " `id`", " <(id)", " $HOME"],
    ...[' "$(id)"', ' "`id`"', ' "\\" \'"; id \'', " *", " ~", " {a,b}", " #'\nid\n'", " 'open", " \\\nid", " $'\\''"],
    ...[" <<END\n$(id)\nEND", " <<'END'\nEND\nid\nEND", " <<'END'\nEND\nid", " <<'END' >file\nEND", " <<'END'\ntext"],
    ...[
      " <<'END'\nEN\0D\nid\nEND",
      " <<'END'",
      " <<'END'; id\nEND",
      " <<-'END'\nEND",
      " <<'END'\r\nEND",
      " <<'END'\nEND\n\nid",
    ],
    ...[" $(id) <<'END'\nEND", " >file <<'END'\nEND", " <<'END' <<B\nEND", " 'a\\' '; id #'"],
  ];
  const others = ["", "c2c", "c2c spawn pi x", "c2c sender", "c2c rooms delete x", "./c2c list", "A=b c2c list"];
  for (const script of [...others, ...endings.map((ending) => `c2c send bob hi${ending}`)]) {
    assert.ok(!isPreApprovedScript(script), script);
  }
});
