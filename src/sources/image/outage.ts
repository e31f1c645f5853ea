import { QuorateError } from '../../util/errors.js';

/** The registry does not answer, and the cache has nothing to go by. Unlike a refusal, that says nothing of the image. */
export class RegistryOutage extends QuorateError {
  constructor(problem: string, hint: string) {
    super('failed', 'image-unusable', problem, hint);
  }
}
