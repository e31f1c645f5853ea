// Whenever a Go program wakes, its monitor thread polls every 20 µs, and etcd wakes all the time. Letting timers fire
// a little late spares two context switches in three. Every process that a test starts inherits this, hosts included.
import { existsSync, writeFileSync } from 'node:fs';

const SETTING = '/proc/self/timerslack_ns';
const SLACK_NS = 3_000_000;

if (existsSync(SETTING)) writeFileSync(SETTING, String(SLACK_NS));
