import { optional, scalar, section } from './build.js';
import { hostPath, matching, yesOrNo } from './values.js';

export const service = matching(
  /^(?!.*\.service$)[A-Za-z0-9][A-Za-z0-9._-]{0,62}$/,
  "a service's name",
  'Use up to 63 letters, digits, ".", "_" and "-", starting with a letter or digit, and leave out ".service".',
);

export const account = matching(
  /^[A-Za-z_][A-Za-z0-9_.-]{0,30}$/,
  "a user's or group's name",
  'Use up to 31 letters, digits, ".", "_" and "-", starting with a letter or "_".',
);

const priority = scalar({
  expected: 'a priority',
  hint: 'Write a whole number from 1 to 1000000.',
  read: (text) => (/^[1-9]\d*$/.test(text) && Number(text) <= 1e6 ? Number(text) : undefined),
  editor: { type: 'integer', minimum: 1, maximum: 1e6 },
});

export const install = section({
  prefix: optional(hostPath, 'A folder for the versions, side by side, and the link `current`.'),
  alternatives: optional(priority, 'Registers `/usr/bin/etcd` and its tools as alternatives, with this priority.'),
  profile: optional(
    yesOrNo,
    'Sets `ETCD_HOME`, `PATH` and `ETCDCTL_*` in login shells.',
    '`true` where there is an `install`',
  ),
});
