import { test } from 'vitest';
import { output } from '../test/support/run.js';
import { membersOf, specOf } from '../test/support/spec.js';
import { useWorkspace } from '../test/support/workspace.js';
import { compare, timed } from './measure.js';

const workspace = useWorkspace();

test.each(['validate', '--help'])('%s', async (command) => {
  const members = membersOf(3, (i) => `192.0.2.${i}`);
  workspace.write(specOf(members, {}));
  await compare(
    command,
    () => timed(() => output(process.execPath, ['-e', '0'])),
    () => timed(() => workspace.ok(command)),
  );
});
