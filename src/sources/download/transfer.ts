import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { failure, messageOf, QuorateError } from '../../util/errors.js';
import { MINUTE, REPORT_INTERVAL, sleep } from '../../util/time.js';
import { formatBytes, formatSpan, MIB } from '../../util/units.js';
import type { Report } from './bundle.js';
import { shown } from './location.js';
import { proxyFor } from './proxy.js';
import { BadAnswer, get } from './request.js';

export interface Patience {
  /** How long a server may take to connect and answer, and then to send more. */
  silenceMs: number;
  /** How long each further MiB may take, so that a trickle ends too. */
  mebibyteMs: number;
  /** The pause before each further attempt. */
  pausesMs: number[];
}

export const PATIENCE: Patience = { silenceMs: 20_000, mebibyteMs: 10 * MINUTE, pausesMs: [250, 1000, 3000] };

const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504];
const TRANSIENT_CODES = /^(ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|ERR_STREAM_PREMATURE_CLOSE)/;

export interface Transfer {
  from: URL;
  to: string;
  maxBytes: number;
  report: Report;
  /** The way out when there is no such file. */
  missingHint: string;
  /** The way out when the server cannot be reached, if a mirror is not. */
  networkHint?: string;
  /** Makes the request, where a plain GET will not do. */
  request?: (signal: AbortSignal) => Promise<Readable>;
}

/** A fault at the far end, as opposed to one in writing the copy. */
class ReadFault extends Error {
  readonly code: string;
  readonly status: number | undefined;

  constructor(cause: unknown) {
    // Node reports a host with several addresses as an AggregateError that has a code, but no message.
    const code = String((cause as NodeJS.ErrnoException).code ?? '');
    super(messageOf(cause) === 'aborted' ? 'the connection broke off' : messageOf(cause).trim() || code);
    this.code = code;
    this.status = cause instanceof BadAnswer ? cause.status : undefined;
  }

  get transient(): boolean {
    return TRANSIENT_STATUSES.includes(this.status ?? 0) || TRANSIENT_CODES.test(this.code);
  }
}

/** Copies a URL or a local file, trying again after faults that may pass. Returns the copy's SHA-256. */
export async function transfer(job: Transfer, patience: Patience = PATIENCE): Promise<string> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await save(chunksOf(job, patience), job);
    } catch (error) {
      if (!(error instanceof ReadFault)) throw error;
      const pause = patience.pausesMs[attempt];
      if (!error.transient || pause === undefined) throw explain(error, job);
      job.report(`trying ${shown(job.from)} again: ${error.message}`);
      await sleep(pause);
    }
  }
}

async function save(chunks: AsyncIterable<Buffer>, { from, to, maxBytes, report }: Transfer): Promise<string> {
  const hash = createHash('sha256');
  const file = await open(to, 'w');
  let [size, toldAt] = [0, performance.now()];
  try {
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > maxBytes) {
        const problem = `${shown(from)} is larger than the limit of ${maxBytes / 2 ** 20} MiB`;
        throw failure('download-too-large', problem, 'Check that the source points at an etcd release.');
      }
      hash.update(chunk);
      await file.writeFile(chunk);
      if (performance.now() - toldAt < REPORT_INTERVAL) continue;
      toldAt = performance.now();
      report(`${formatBytes(size)} of ${shown(from)} have come`);
    }
  } finally {
    await file.close();
  }
  return hash.digest('hex');
}

async function* chunksOf({ from, request }: Transfer, { silenceMs, mebibyteMs }: Patience): AsyncGenerator<Buffer> {
  const abort = new AbortController();
  const silence = Object.assign(new Error(`no answer for ${silenceMs / 1000} s`), { code: 'ETIMEDOUT' });
  const watchdog = setTimeout(() => abort.abort(silence), silenceMs);
  let [received, deadline] = [0, performance.now() + mebibyteMs];
  try {
    const body =
      from.protocol === 'file:' ? await openLocal(from) : await (request?.(abort.signal) ?? get(from, abort.signal));
    for await (const chunk of body) {
      if (performance.now() > deadline) throw new Error(`less than 1 MiB came in ${formatSpan(mebibyteMs)}`);
      received += chunk.length;
      if (received >= MIB) [received, deadline] = [0, performance.now() + mebibyteMs];
      watchdog.refresh();
      yield chunk;
    }
    abort.signal.throwIfAborted();
  } catch (error) {
    throw error instanceof QuorateError ? error : new ReadFault(abort.signal.reason ?? error);
  } finally {
    clearTimeout(watchdog);
  }
}

async function openLocal(path: URL): Promise<Readable> {
  // Reading a pipe could wait for ever.
  if (!(await stat(path)).isFile()) throw new Error('it is not a regular file');
  return createReadStream(path, { highWaterMark: 1 << 20 });
}

function explain(fault: ReadFault, { from, missingHint, networkHint }: Transfer): QuorateError {
  const place = shown(from);
  if (fault.status === 404 || fault.status === 410 || fault.code === 'ENOENT' || fault.code === 'ENOTDIR') {
    return failure(
      'download-missing',
      `${place} was not found${fault.status ? ` (${fault.message})` : ''}`,
      missingHint,
    );
  }
  if (from.protocol === 'file:') {
    return failure(
      'download-failed',
      `could not read ${place}: ${fault.message}`,
      'Check the path and its permissions.',
    );
  }
  const proxy = proxyFor(from);
  const route = proxy ? ` through the proxy ${proxy.origin}` : '';
  return failure(
    'download-failed',
    `could not download ${place}${route}: ${fault.message}`,
    hintFor(fault, networkHint),
  );
}

function hintFor({ status, code }: ReadFault, networkHint: string | undefined): string {
  if (status === 407) return 'Put the user and password for the proxy in its URL, in HTTPS_PROXY or HTTP_PROXY.';
  if (status === 401 || status === 403) return 'Check the credentials in the URL, and that they may read this file.';
  if (/CERT|SIGNATURE/.test(code)) return "If the server's CA is a private one, name its file in NODE_EXTRA_CA_CERTS.";
  return (
    networkHint ??
    'Check the URL, the network, HTTPS_PROXY and NO_PROXY. Without internet access, set source.mirror to a local folder.'
  );
}
