import type { Readable } from 'node:stream';
import * as z from 'zod';
import { BadAnswer, type Extras, get } from '../download/request.js';
import { type Login, loginFor, TOKEN_USER } from './credentials.js';
import { MAX_DOCUMENT_BYTES, tryParse, unusable } from './documents.js';
import type { Reference } from './reference.js';

const TOKEN = z.object({ token: z.string().optional(), access_token: z.string().optional() });

type Request = (url: URL, headers: Record<string, string>, signal: AbortSignal) => Promise<Readable>;

/** Makes requests to one repository. It logs in when it is asked to, and again when a token has run out. */
export function requestsTo(reference: Reference, insecure: boolean): Request {
  let session: Record<string, string> = {};
  return async (url, headers, signal) => {
    const attempt = (): Promise<Readable> => get(url, signal, { headers: { ...headers, ...session } });
    let challenge: string | undefined;
    try {
      return await attempt();
    } catch (error) {
      if (!isDenial(error)) throw error;
      challenge = error.challenge;
    }
    const login = await loginFor(reference.registry);
    try {
      session = /^bearer\s/i.test(challenge ?? '')
        ? await bearer(challenge ?? '', reference, login, insecure, signal)
        : basic(login);
      return await attempt();
    } catch (error) {
      if (!isDenial(error)) throw error;
      throw unusable(
        `${reference.registry} ${login ? 'refused the login' : 'wants a login, and Docker has none for it on this machine'} (${error.message})`,
        `Check source.ref, and run \`docker login ${reference.registry}\` as a user who may pull it.`,
      );
    }
  };
}

function isDenial(error: unknown): error is BadAnswer {
  return error instanceof BadAnswer && (error.status === 401 || error.status === 403);
}

function basic(login: Login | undefined): Record<string, string> {
  return login ? { authorization: `Basic ${Buffer.from(`${login.user}:${login.secret}`).toString('base64')}` } : {};
}

async function bearer(
  challenge: string,
  { repository }: Reference,
  login: Login | undefined,
  insecure: boolean,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const parameter = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  const realm = parameter('realm');
  if (!URL.canParse(realm) || !(insecure ? /^https?:/i : /^https:/i).test(realm)) {
    throw unusable('the registry sends logins to a place that is not HTTPS', "Correct the registry's token realm.");
  }
  const url = new URL(realm);
  const wish = { service: parameter('service'), scope: `repository:${repository}:pull` };
  let extras: Extras = { headers: basic(login) };
  if (login?.user === TOKEN_USER) {
    const grant = { grant_type: 'refresh_token', refresh_token: login.secret, client_id: 'quorate' };
    extras = {
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      form: new URLSearchParams({ ...wish, ...grant }),
    };
  } else {
    for (const [name, value] of Object.entries(wish)) url.searchParams.set(name, value);
  }

  let body = '';
  for await (const chunk of await get(url, signal, extras)) {
    body += chunk;
    if (body.length > MAX_DOCUMENT_BYTES) break;
  }
  const answer = tryParse(TOKEN, body);
  const token = answer?.token || answer?.access_token || '';
  if (!/^[!-~]+$/.test(token)) throw new BadAnswer(`${url.origin} gave no token`);
  return { authorization: `Bearer ${token}` };
}
