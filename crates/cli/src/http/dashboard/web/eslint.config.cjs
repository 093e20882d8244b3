// `cargo xtask test` names the folder of its packages in NODE_PATH, which only `require` looks at.
const js = require("@eslint/js");

module.exports = [
  {
    files: ["*.js"],
    rules: {
      ...js.configs.recommended.rules,
      // The type checker knows the browser's names.
      "no-undef": "off",
      eqeqeq: "error",
      "prefer-const": "error",
      "no-var": "error",
      "no-eval": "error",
      "max-len": ["error", 120],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names come from users and must stay text: use dom.js.",
        })),
      ],
    },
  },
];
