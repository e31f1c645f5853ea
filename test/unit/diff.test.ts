import { expect, test } from 'vitest';
import { definitionOf } from '../../src/render/service.js';
import { definitionDiff } from '../../src/steps/diff.js';
import { simulatedFacts } from '../support/facts.js';

test('a plan shows what was edited on a host, without the values of variables', async () => {
  const [node] = (await simulatedFacts(1)).nodes;
  const [{ path, content }] = definitionOf(node.settings);
  const added = ['Environment=TOKEN=hunter2', 'Environment="api_key=hunter2"', 'ExecStartPre=/bin/env PW=hunter2 true'];
  const edited = { [path]: content.replace('RestartSec=2', ['RestartSec=9', ...added].join('\n')) };
  const diff = definitionDiff({ ...node, edited }, node.settings);
  expect(diff).toContain('-RestartSec=9');
  expect(diff).toContain('-Environment=TOKEN=(not shown)');
  expect(diff).not.toContain('hunter2');
});
