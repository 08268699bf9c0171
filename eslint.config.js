import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import. Imports point one way, and the client and the Relay never meet. */
const LAYERS = {
  core: [],
  disk: [],
  operators: ['core'],
  wire: ['core'],
  mailbox: ['core', 'operators', 'wire'],
  transport: ['core', 'operators', 'wire', 'mailbox'],
  engine: ['core'],
  protocol: ['core', 'wire', 'engine'],
  store: ['core', 'wire', 'engine', 'protocol'],
  client: ['core', 'operators', 'wire', 'mailbox', 'transport', 'engine', 'protocol', 'store'],
  platform: [
    'core',
    'operators',
    'wire',
    'mailbox',
    'transport',
    'engine',
    'protocol',
    'store',
    'client',
    'bridge',
    'disk',
  ],
  relay: ['core', 'disk', 'operators', 'wire'],
  bridge: ['core', 'operators', 'wire', 'client'],
  angular: ['core', 'wire', 'protocol', 'client', 'bridge'],
  testing: ['core', 'operators', 'wire', 'mailbox', 'transport', 'engine', 'store', 'client', 'platform', 'relay'],
  cli: ['core', 'disk', 'wire', 'transport', 'platform', 'entries'],
};
/** Only these may name Node or a native module. All else bundles for a browser with no polyfill. */
const NODE_ONLY = [
  'src/{disk,platform/node,engine/libsignal,relay,cli,testing}/**',
  'src/bridge/{node-socket,host-handshake}.ts',
  'src/entries/{index,cli,crypto-thread,bridge-node,mailbox-node}.ts',
];
const portable = 'This code runs in browsers. Take what it needs from the platform.';
const NOT_IN_BROWSERS = [
  {
    regex: '^(node:|@signalapp/|undici/|(ws|undici|pg|pino)$)|/(disk|platform/node|engine/libsignal)/',
    message: portable,
  },
  { regex: '^[.][.]/(node|libsignal)/', message: portable },
];

/** `features/` plugs into the inbox and the outbox, which know no feature and not each other. */
const PIPELINES = { inbox: ['features', 'outbox'], outbox: ['features', 'inbox'] };

function importRules(folder, forbidden, message) {
  const patterns = [
    { regex: `^([.][.]/)+(${forbidden.join('|')})/`, message },
    { regex: '^sealstream', message: 'Import by relative path inside src/.' },
  ];
  const restrict = (all) => ({ 'no-restricted-imports': ['error', { patterns: all }] });
  return [
    { files: [`src/${folder}/**`], rules: restrict(patterns) },
    { files: [`src/${folder}/**`], ignores: NODE_ONLY, rules: restrict([...patterns, ...NOT_IN_BROWSERS]) },
  ];
}

const outside = (layer) =>
  [...Object.keys(LAYERS), 'entries'].filter((other) => other !== layer && !LAYERS[layer].includes(other));
const refusing = (names, message) => names.map((name) => ({ name, message }));
const NODE_GLOBALS = refusing(['Buffer', 'process', 'global', 'require', 'setImmediate', '__dirname'], portable);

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
  Object.entries(LAYERS).map(([layer, allowed]) =>
    importRules(layer, outside(layer), `src/${layer} may import: ${allowed.join(', ')}.`),
  ),
  Object.entries(PIPELINES).map(([pipeline, unknown]) =>
    importRules(`client/${pipeline}`, [...outside('client'), ...unknown], `The ${pipeline} is given what it needs.`),
  ),
  { files: ['src/**'], ignores: NODE_ONLY, rules: { 'no-restricted-globals': ['error', ...NODE_GLOBALS] } },
  {
    files: ['src/{operators,mailbox,client,protocol,store}/**'],
    rules: {
      'no-restricted-globals': ['error', ...NODE_GLOBALS, ...refusing(['setTimeout', 'setInterval'], injected)],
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
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['spec/**', 'marbles/**'],
    rules: { '@typescript-eslint/no-explicit-any': 'off', '@typescript-eslint/no-unused-expressions': 'off' },
  },
);
