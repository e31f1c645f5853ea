import { type File, specOf } from '../simulation/files.js';
import { Story } from '../simulation/history.js';
import { SimulatedWorld } from '../simulation/world.js';

/** The facts of a healthy simulated cluster with managed TLS, whose members are m1 on h1, m2 on h2 and so on. */
export async function simulatedFacts(size: number) {
  const members = Array.from({ length: size }, (_, i) => ({ name: `m${i + 1}`, host: `h${i + 1}` }));
  const file: File = { version: '3.5.32', source: 'release', peer: 'managed', client: 'managed', options: {}, members };
  const story = new Story();
  await story.finish(file);
  return new SimulatedWorld(story.model, specOf(file), []).observe();
}
