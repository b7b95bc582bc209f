// This is CommonJS so that NODE_PATH can lead to the packages, which make installs outside the source.
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  { ignores: ['.tools/', '.state/', 'bin/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'no-eval': 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['internal/serve/ui/static/**'], languageOptions: { globals: globals.browser } },
  { ignores: ['internal/serve/ui/static/**'], languageOptions: { globals: globals.node } },
];
