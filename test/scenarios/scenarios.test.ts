import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { preview } from '../../src/operations/command.js';
import { converge } from '../../src/plan/converge.js';
import { QuorateError } from '../../src/util/errors.js';
import { type File, specOf } from '../simulation/files.js';
import { Story } from '../simulation/history.js';
import { SimulatedWorld } from '../simulation/world.js';

/**
 * Each .txt file tells one story on a fresh simulated cluster. Lines that start with `$` are commands, and what follows
 * each is its output; `npx vitest run scenarios -u` rewrites the output.
 */
const stories = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.txt'));

test.each(stories)('%s', async (name) => {
  const path = `${import.meta.dirname}/${name}`;
  const operator = new Operator();
  const output = [];
  for (const line of readFileSync(path, 'utf8').match(/^[$#].*/gm) ?? []) {
    output.push(line.startsWith('#') && output.length > 0 ? `\n${line}` : line);
    if (line.startsWith('$')) output.push(...(await operator.obey(line.slice(2).split(' '))));
  }
  await expect(`${output.join('\n')}\n`).toMatchFileSnapshot(path);
});

class Operator {
  private readonly story = new Story();
  private file: File = { version: '3.5.16', source: 'release', peer: 'none', client: 'none', options: {}, members: [] };

  async obey([verb, ...words]: string[]): Promise<string[]> {
    const { model } = this.story;
    if (verb === 'plan' || verb === 'apply') {
      for (const word of words) this.edit(...(word.split('=') as [string, string]));
      return verb === 'plan' ? this.plan() : [await this.story.finish(this.file)];
    }
    if (verb === 'disown') {
      model.disown();
      this.file = { ...this.file, existing: true };
    }
    for (const host of words.map((word) => model.host(word))) {
      if (verb === 'power-off') model.powerOff(host);
      else if (verb === 'power-on') model.powerOn(host);
      else
        for (const slot of host.slots)
          Object.assign(slot, { process: undefined }, verb === 'wipe' && { data: undefined });
    }
    return [];
  }

  private edit(key: string, value: string) {
    const members = () =>
      value.split(',').map((host) => ({ name: `m${host[1]}`, host: host.slice(0, 2), stopped: host.endsWith('!') }));
    const edits = {
      members: () => ({ members: members() }),
      tls: () => ({ peer: value, client: value }),
      option: () => ({ options: { [value]: 'true' } }),
    };
    this.file = { ...this.file, ...(edits[key]?.() ?? { [key]: value }) };
  }

  private async plan(): Promise<string[]> {
    const spec = specOf(this.file);
    try {
      const { steps, blocked, warnings } = await preview(
        new SimulatedWorld(this.story.model, spec, []),
        spec,
        converge,
        {},
      );
      const marks = (step) =>
        [
          ...['disruptive', 'irreversible'].filter((mark) => step[mark]),
          ...(step.requires === 'adopt' ? ['adopt'] : []),
        ].map((mark) => ` [${mark}]`);
      return [
        ...steps.map((step) => `${step.action} ${step.member ?? step.host}${marks(step).join('')}`),
        ...blocked.map((step) => `blocked: ${step.action} ${step.member ?? step.host}`),
        ...warnings.map((warning) => `warning: ${warning}`),
      ].filter((line, i, all) => line !== all[i - 1]);
    } catch (error) {
      if (error instanceof QuorateError) return [`refused: ${error.message}`, `hint: ${error.hint}`];
      throw error;
    }
  }
}
