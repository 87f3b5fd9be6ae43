// For .ci/lint.sh, which names the folder of the installed packages in NODE_PATH.
import { createRequire } from "node:module";

const { configs } = createRequire(import.meta.url)("@eslint/js");
const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  configs.recommended,
  {
    rules: {
      // TypeScript checks this, and knows the browser's globals.
      "no-undef": "off",
      "eqeqeq": "error",
      "no-console": "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...parsesMarkup.map((property) => ({ property, message: "Text stays text: use dom.js." })),
      ],
    },
  },
];
