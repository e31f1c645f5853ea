import { testHistories } from './batches.js';

// By default these go on where histories.test.ts ends.
testHistories(Number(process.env.SEED ?? 251), Number(process.env.HISTORIES ?? 750));
