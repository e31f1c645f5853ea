import { CommanderError } from '@commander-js/extra-typings';
import { reportFailure } from './failure.js';
import { createProgram } from './program.js';

// A reader that has seen enough, such as `head`, must not end a run in the middle of a change.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const args = process.argv.slice(2);
try {
  await createProgram().parseAsync(args, { from: 'user' });
} catch (error) {
  // Commander ends help and --version by throwing.
  if (!(error instanceof CommanderError)) process.exitCode = reportFailure(error, args.includes('--json'));
}

// A probe that nobody waits for any more would keep the process alive until its time is up.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
