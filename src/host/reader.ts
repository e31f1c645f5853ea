import { randomBytes } from 'node:crypto';
import { lines, type Script, sh } from '../util/shell.js';
import { MINUTE } from '../util/time.js';
import type { Host, HostReader } from './host.js';

interface Question {
  script: Script;
  resolve: (answer: string) => void;
  reject: (error: unknown) => void;
}

/** A view of the host at one moment: answers are remembered, so take a new reader to look again. */
export function readerOf(host: Pick<Host, 'run'>): HostReader {
  const answers = new Map<string, Promise<string>>();
  const pending: Question[] = [];

  async function send(questions: Question[]): Promise<void> {
    const separator = `--${randomBytes(8).toString('hex')}--`;
    const batch = lines(
      sh`set +e; exec 2>/dev/null`,
      ...questions.map(({ script }) => lines(sh`(`, script, sh`); printf %s ${separator}`)),
    );
    try {
      const outputs = (await host.run(batch, { purpose: 'gather facts', timeoutMs: 2 * MINUTE })).split(separator);
      for (const [i, question] of questions.entries()) question.resolve(outputs[i] ?? '');
    } catch (error) {
      for (const question of questions) question.reject(error);
    }
  }

  function enqueue(script: Script): Promise<string> {
    if (pending.length === 0) setImmediate(() => send(pending.splice(0)));
    const answer = new Promise<string>((resolve, reject) => pending.push({ script, resolve, reject }));
    // A lost connection fails every question at once, and the asker only gets as far as awaiting the first.
    answer.catch(() => {});
    return answer;
  }

  return {
    ask(script: Script): Promise<string> {
      const answer = answers.get(script.text) ?? enqueue(script);
      answers.set(script.text, answer);
      return answer;
    },
  };
}
