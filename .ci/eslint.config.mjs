// The linter and its rules are in .tools, where .ci/install-clients puts them.
import { createRequire } from "node:module";

const require = createRequire(new URL("../.tools/npm/", import.meta.url));

export default [require("@eslint/js").configs.recommended, { languageOptions: { globals: require("globals").node } }];
