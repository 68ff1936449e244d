// `.ci/run` copies this beside the packages that it installs.
import js from "@eslint/js";
import globals from "globals";

const extension = { files: ["editors/**"], languageOptions: { sourceType: "commonjs" } };

export default [js.configs.recommended, { languageOptions: { globals: globals.browser } }, extension];
