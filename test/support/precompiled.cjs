// `node precompiled.cjs SCRIPT ARGUMENT…` runs a script from `build-cli.ts` with the bytecode that earlier runs left.
// Compiling is a quarter of a short command, the tests run thousands, and Node 20 has no compile cache of its own.
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');

/** Runs take different paths, so now and then one adds what it has compiled. */
const SHARE_THAT_SAVES = 0.05;
/** Node's own code for a module that is left waiting. */
const UNSETTLED = 13;

process.argv.splice(1, 1);
const [, filename, command = ''] = process.argv;
const cache = `${filename}.${command.replace(/\W/g, '').slice(0, 20)}.bytecode`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });

process.on('beforeExit', () => process.exit(UNSETTLED));
process.on('exit', () => {
  if (cachedData && Math.random() > SHARE_THAT_SAVES) return;
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
});
script.runInThisContext()(require);
