// A segment of etcd's log is a run of frames: a length of 8 bytes, a record, and padding to 8 bytes. Zeros follow the
// last. Each record holds the CRC-32C of the data of all records up to it.
import { encode, Fields } from './wire.js';

const RECORD = { type: 1, crc: 2, data: 3 };
const TYPE = { entry: 2, state: 3, crc: 4 };
const STATE = { term: 1, vote: 2, commit: 3 };
const ENTRY_INDEX = 3;
const PADDED = 0x80;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

function crcAfter(before: number, data: Uint8Array): number {
  let crc = ~before;
  for (const byte of data) crc = (CRC_TABLE[(crc ^ byte) & 0xff] ?? 0) ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** How a segment ends. */
export interface WalEnd {
  /** Where the next record goes. */
  offset: number;
  crc: number;
  /** Raft's last hard state. */
  state?: { term: bigint; vote: bigint; commit: number };
  lastIndex?: number;
}

function recordIn(bytes: Uint8Array): Fields | undefined {
  try {
    return new Fields(bytes);
  } catch {
    return undefined;
  }
}

/** Gives nothing for a segment with a torn or damaged record. */
export async function readWalEnd(chunks: AsyncIterable<Buffer>): Promise<WalEnd | undefined> {
  const end: WalEnd = { offset: 0, crc: 0 };
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= 8) {
      if (rest.readBigUInt64LE() === 0n) return end;
      const [length, top] = [rest.readUIntLE(0, 6), rest.readUInt8(7)];
      const size = 8 + length + (top & PADDED ? top & 7 : 0);
      if (rest.length < size) break;
      const record = recordIn(rest.subarray(8, 8 + length));
      if (!record || !takeIn(end, record)) return undefined;
      end.offset += size;
      rest = rest.subarray(size);
    }
  }
  return rest.length === 0 ? end : undefined;
}

/** Whether the record is sound. */
function takeIn(end: WalEnd, record: Fields): boolean {
  const [type, crc, data] = [record.number(RECORD.type), record.number(RECORD.crc), record.bytes(RECORD.data)];
  // A segment begins with the sum at which the one before it ended.
  if (type !== TYPE.crc && crcAfter(end.crc, data) !== crc) return false;
  end.crc = crc;
  if (type === TYPE.entry) end.lastIndex = new Fields(data).number(ENTRY_INDEX);
  if (type === TYPE.state) {
    const state = new Fields(data);
    end.state = {
      term: state.integer(STATE.term),
      vote: state.integer(STATE.vote),
      commit: state.number(STATE.commit),
    };
  }
  return true;
}

/** The frame that records this state after a record with that sum. */
export function stateFrame({ term, vote, commit }: NonNullable<WalEnd['state']>, crc: number): Buffer {
  const data = encode({ [STATE.term]: term, [STATE.vote]: vote, [STATE.commit]: commit });
  const record = encode({ [RECORD.type]: TYPE.state, [RECORD.crc]: crcAfter(crc, data), [RECORD.data]: data });
  const padding = -record.length & 7;
  const frame = Buffer.alloc(8 + record.length + padding);
  frame.writeUInt32LE(record.length);
  if (padding > 0) frame.writeUInt8(PADDED | padding, 7);
  frame.set(record, 8);
  return frame;
}
