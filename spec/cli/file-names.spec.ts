import { expect } from 'chai';
import { fileNamesFor } from '../../src/cli/file-names.js';

describe("the name under which a peer's file is saved", () => {
  it('[D7] is never a path, hidden, a flag, a device or too long', () => {
    for (const [given, saved] of [
      ['Grüße 北京 👩‍👧.tar.gz', 'Grüße 北京 👩‍👧.tar.gz'],
      ['../../.ssh/authorized_keys', '_.._.ssh_authorized_keys'],
      ['C:\\Windows\\a:b', 'C__Windows_a_b'],
      ['.bashrc', 'bashrc'],
      ['-rf', 'rf'],
      [' .. ', 'attachment'],
      [undefined, 'attachment'],
      ['NUL.txt', '_NUL.txt'],
      ['a\0\n\x1b\u202egpj.exe', 'a____gpj.exe'],
      [`${'😀'.repeat(120)}.jpg`, `${'😀'.repeat(50)}.jpg`],
    ])
      expect(fileNamesFor(given).next().value).to.equal(saved);
  });
});
