// Builds each release from git history, once, and tests it against the build in dist/. Arguments go to Mocha.
import { spawnSync } from 'node:child_process';
import { build, isBuilt, isInHistory, RELEASES } from './releases.js';

for (const { version, commit } of RELEASES.filter(({ commit }) => !isBuilt(commit))) {
  if (isInHistory(commit)) {
    console.log(`Building ${version} from commit ${commit}`);
    build(commit);
  } else {
    console.log(
      `NOT TESTED against ${version}: this clone lacks commit ${commit}. \`git fetch --unshallow\` gets it.\n` +
        'Its stores and its Relay database are still tested by `npm test`, from spec/fixtures/.',
    );
  }
}

if (RELEASES.some(({ commit }) => isBuilt(commit))) {
  const mocha = [
    'node_modules/mocha/bin/mocha.js',
    '--fail-zero',
    '--parallel',
    '--jobs=2',
    'spec/released/*.released.ts',
  ];
  const { status } = spawnSync(process.execPath, [...mocha, ...process.argv.slice(2)], { stdio: 'inherit' });
  process.exitCode = status ?? 1;
}
