import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { URL } from "node:url";

const require = createRequire(import.meta.url);
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");
const { startsLikePtxc } = require("../dist/detect.js");

const root = new URL("../../../", import.meta.url);
const examples = ["examples/", "library/", "tests/models/"]
  .flatMap((folder) => readdirSync(new URL(folder, root), { recursive: true }).map((name) => folder + name))
  .filter((name) => name.endsWith(".ptx"))
  .map((name) => [name, readFileSync(new URL(name, root), "utf8")]);

await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => require("../ptxc.tmLanguage.json"),
});
const grammar = await registry.loadGrammar("source.ptxc");

/** Each token that is not blank, with its innermost scope. */
function tokenize(text) {
  let stack = textmate.INITIAL;
  const tokens = text.split(/\r?\n/).flatMap((line) => {
    const result = grammar.tokenizeLine(line, stack);
    stack = result.ruleStack;
    return result.tokens.map((token) => [line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1)]);
  });
  assert.equal(stack.depth, 1, "a comment was left open");
  return tokens.filter(([word]) => word !== "");
}

test("every example is detected, and all of it gets a scope", () => {
  assert.ok(examples.length > 0);
  for (const [name, text] of examples) {
    assert.ok(startsLikePtxc(text), name);
    assert.deepEqual(tokenize(text).filter(([, scope]) => scope === "source.ptxc"), [], name);
  }
});

test("a word's scope depends on its place", () => {
  for (const [line, word, scope] of [
    ["when count(p in proc: req[p]) > 0 -> {}", "count", "support.function.builtin"],
    ["count' = count + 1;", "count", "variable.other"],
    ["state depth[n in 0..N] holds 1..n;", "state", "storage.type"],
    ["state depth[n in 0..N] holds 1..n;", "holds", "keyword.other"],
    ["state depth[n in 0..N] holds 1..n;", "0", "constant.numeric"],
    ["property p: state leadsto done before !start;", "state", "variable.other"],
    ["property p: state leadsto done before !start;", "before", "keyword.other"],
    ["when before != on -> {}", "before", "variable.other"],
    ["on push(fresh n + 1): a -> b;", "fresh", "keyword.other"],
    ["def any = exists(new in proc: req[new]);", "new", "variable.other"],
    ["schedule interleaved;", "interleaved", "keyword.other"],
    ["quantile 0.99 of delay req until grant;", "quantile", "keyword.other"],
    ["quantile 0.99 of delay req until grant;", "of", "keyword.other"],
    ["quantile 0.99 of delay req until grant;", "delay", "keyword.other"],
    ["average sent per offered;", "per", "keyword.other"],
    ["average per per delay;", "delay", "variable.other"],
    ["when per == of -> {}", "per", "variable.other"],
    ["load l drives req { var on: bool = false; }", "var", "storage.type"],
    ["var q: queue(2) of Job? = [];", "queue", "support.type"],
    ["var q: queue(2) of Job? = [];", "of", "keyword.other"],
    ["def f(S: sort, T: type) = 1;", "sort", "support.type"],
    ["def f(S: sort, T: type) = 1;", "type", "support.type"],
    ["strong fair rule take when free -> {}", "strong", "storage.type"],
    ["import \"parts.ptx\";", "import", "storage.type"],
    ["queue' = record;", "queue", "variable.other"],
    ["const P = 0.25;", "0.25", "constant.numeric"],
    ["var éif: bool = true;", "éif", "variable.other"],
    ["/* one\nwhen\n*/ two", "when", "comment.block"],
    ["x // when", "// when", "comment.line.double-slash"],
  ]) {
    assert.equal(tokenize(line).find(([text]) => text === word)?.[1], `${scope}.ptxc`, `${word} in ${line}`);
  }
});

test("the other languages' .ptx files are left alone", () => {
  assert.ok(startsLikePtxc("\uFEFF// a\r\n/* b\n * c */ model m;"));
  assert.ok(!startsLikePtxc("//\n// model m;\n/* model m; */\n.version 8.0\n/* */ model"));
  assert.ok(!startsLikePtxc('<?xml version="1.0"?>\n<pretext>\nmodel m;\n</pretext>'));
  assert.ok(!startsLikePtxc("/* a ".repeat(100_000)));
});

test("the compiler can parse every snippet", () => {
  const parses = (input) => spawnSync("ptxc", ["fmt", "-"], { input }).status === 0;
  for (const [name, { body }] of Object.entries(require("../snippets.json"))) {
    const text = [body].flat().join("\n").replace(/\$\{\d:([^}]*)\}|\$\d/g, "$1");
    assert.ok([text, `model m; ${text}`, `model m; process p { ${text} }`].some(parses), name);
  }
});
