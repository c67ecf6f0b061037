import js from "@eslint/js";
import globals from "globals";

const markupFromStrings = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-console": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markupFromStrings.map((property) => ({
          property,
          message: "Names from the operator must stay text: build elements with h().",
        })),
      ],
    },
  },
];
