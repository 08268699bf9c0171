import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import. Imports point one way, and the client and the Relay never meet. */
const LAYERS = {
  core: [],
  operators: [],
  wire: ['core'],
  mailbox: ['core', 'operators', 'wire'],
  transport: ['core', 'operators', 'wire', 'mailbox'],
  engine: ['core'],
  crypto: ['core', 'wire'],
  store: ['core', 'wire', 'crypto'],
  client: ['core', 'operators', 'wire', 'mailbox', 'transport', 'crypto', 'store'],
  relay: ['core', 'operators', 'wire'],
  bridge: ['core', 'operators', 'wire', 'client'],
  angular: ['core', 'client', 'bridge'],
  testing: ['core', 'operators', 'wire', 'mailbox', 'transport', 'store', 'client', 'relay'],
  cli: ['entries'],
};
const MAY_USE_LIBSIGNAL = ['crypto', 'engine', 'relay'];
const MAY_NOT_USE_NODE = ['core', 'operators', 'mailbox', 'angular'];

function layerRule([layer, allowed]) {
  const forbidden = [...Object.keys(LAYERS), 'entries'].filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: `src/${layer} may import: ${allowed.join(', ')}.` },
    { regex: '^sealstream', message: 'Import by relative path inside src/.' },
  ];
  if (!MAY_USE_LIBSIGNAL.includes(layer)) patterns.push({ regex: 'libsignal-client', message: 'Use src/crypto.' });
  if (MAY_NOT_USE_NODE.includes(layer)) patterns.push({ regex: '^node:', message: 'This layer runs in browsers.' });
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

const injected = 'Take time and chance from outside, so that tests can drive them.';

export default defineConfig(
  globalIgnores(['**/dist/', '**/.angular/', '.released/']),
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser, ...globals.mocha } } },
  {
    files: ['src/**'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  Object.entries(LAYERS).map(layerRule),
  {
    files: ['src/{operators,mailbox,client,crypto,store}/**'],
    rules: {
      'no-restricted-globals': ['error', ...['setTimeout', 'setInterval'].map((name) => ({ name, message: injected }))],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: injected },
        { object: 'Math', property: 'random', message: injected },
      ],
    },
  },
  {
    files: ['src/{operators,mailbox}/**'],
    rules: {
      'no-restricted-syntax': ['error', { selector: ':function[async=true]', message: 'Marbles cannot see promises.' }],
    },
  },
  {
    files: ['spec/**', 'marbles/**'],
    rules: { '@typescript-eslint/no-explicit-any': 'off', '@typescript-eslint/no-unused-expressions': 'off' },
  },
);
