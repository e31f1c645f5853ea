import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { MINUTE } from '../../util/time.js';
import { tryParse, unusable } from './documents.js';
import { DOCKER_HUB } from './reference.js';

const HUB_SERVER = 'https://index.docker.io/v1/';

/** In a user's place, says that the secret is an OAuth refresh token. */
export const TOKEN_USER = '<token>';

export interface Login {
  user: string;
  secret: string;
}

const text = z.string().optional();
const DOCKER_CONFIG = z.object({
  auths: z.record(z.string(), z.object({ auth: text, username: text, password: text, identitytoken: text })).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: text,
});
const HELPER_ANSWER = z.object({ Username: z.string(), Secret: z.string() });

/** What `docker login` has stored for a registry. */
export async function loginFor(registry: string): Promise<Login | undefined> {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
  const content = await readFile(file, 'utf8').catch(({ code }: NodeJS.ErrnoException) =>
    code === 'ENOENT' ? '{}' : '',
  );
  const config = tryParse(DOCKER_CONFIG, content);
  if (!config)
    throw unusable(
      `${file} cannot be read as Docker's configuration`,
      'Mend it, or set DOCKER_CONFIG to another folder.',
    );

  const pick = <T>(byServer: Record<string, T> | null | undefined): T | undefined =>
    Object.entries(byServer ?? {}).find(([server]) => registryOf(server) === registry)?.[1];
  const helper = pick(config.credHelpers) ?? config.credsStore;
  const kept = helper ? await askHelper(helper, registry === DOCKER_HUB ? HUB_SERVER : registry) : undefined;
  if (kept) return kept;

  const { auth = '', username, password, identitytoken } = pick(config.auths) ?? {};
  if (identitytoken) return { user: TOKEN_USER, secret: identitytoken };
  const [, user = username, secret = password] = /^([^:]+):(.*)$/s.exec(Buffer.from(auth, 'base64').toString()) ?? [];
  return user && secret ? { user, secret } : undefined;
}

function registryOf(server: string): string {
  return server.replace(/^https?:\/\/|(?<!\/)\/(?!\/).*$/g, '').replace(/^index\.(?=docker\.io$)/, '');
}

function askHelper(name: string, server: string): Promise<Login | undefined> {
  const program = `docker-credential-${name}`;
  const hint = `Check that \`${program} get\` works, or take it out of Docker's config.json.`;
  if (!/^[\w.-]+$/.test(name)) throw unusable(`"${name}" is not the name of a credential helper`, hint);
  return new Promise((resolve, reject) => {
    const child = execFile(program, ['get'], { timeout: MINUTE, killSignal: 'SIGKILL' }, (error, stdout) => {
      const answer = tryParse(HELPER_ANSWER, stdout);
      if (answer && !error) resolve(answer.Secret ? { user: answer.Username, secret: answer.Secret } : undefined);
      else if (/credentials not found/i.test(stdout)) resolve(undefined);
      else reject(unusable(`${program} ${error?.code === 'ENOENT' ? 'is not on the PATH' : 'gave no login'}`, hint));
    });
    // A helper need not read its input.
    child.stdin?.on('error', () => undefined).end(server);
  });
}
