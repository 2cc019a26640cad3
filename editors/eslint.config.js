import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores([".tools", "vscode/dist"]),
  js.configs.recommended,
  typescript.configs.strict,
  // tsc checks its names, against the declarations of tree-sitter's functions.
  { files: ["tree-sitter/grammar.js"], rules: { "no-undef": "off" } },
);
