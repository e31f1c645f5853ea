import type { HostFile } from '../model/host.js';
import type { Schedule } from '../model/service.js';
import { type Script, sh } from '../util/shell.js';
import { NOTICE } from './marks.js';

export interface Scheduler {
  files(schedule: Schedule): HostFile[];
  /** Succeeds while it is in force. */
  isActive(schedule: Schedule): Script;
  enable(schedule: Schedule): Script;
  /** Leaves the files for the caller to delete. */
  disable(schedule: Schedule): Script;
}

const file = (path: string, ...lines: string[]): HostFile => ({ path, content: `${lines.join('\n')}\n`, mode: '644' });

const timer: Scheduler = {
  files: ({ name, script, everySeconds }) => [
    // User gives it a HOME, where tools such as rclone look for their settings.
    file(
      `/etc/systemd/system/${name}.service`,
      `# ${NOTICE}`,
      '[Service]',
      'Type=oneshot',
      'User=root',
      `ExecStart=/bin/sh ${script}`,
      'TimeoutStartSec=6h',
      'Nice=10',
    ),
    file(
      `/etc/systemd/system/${name}.timer`,
      `# ${NOTICE}`,
      '[Timer]',
      `OnActiveSec=${Math.min(everySeconds, 60)}`,
      `OnUnitActiveSec=${everySeconds}`,
      'AccuracySec=1',
      '[Install]',
      'WantedBy=timers.target',
    ),
  ],
  isActive: ({ name }) => sh`systemctl is-active --quiet ${name}.timer && systemctl is-enabled --quiet ${name}.timer`,
  enable: ({ name }) =>
    sh`systemctl enable --quiet --no-reload ${name}.timer; systemctl daemon-reload; systemctl restart ${name}.timer`,
  disable: ({ name }) => sh`systemctl disable --quiet --now ${name}.timer 2>/dev/null || :
systemctl reset-failed ${name}.service 2>/dev/null || :`,
};

const plistOf = ({ name }: Schedule): string => `/Library/LaunchDaemons/${name}.plist`;
const unload = ({ name }: Schedule): Script => sh`launchctl bootout system/${name} 2>/dev/null || :`;

const interval: Scheduler = {
  files: (schedule) => [
    file(
      plistOf(schedule),
      '<?xml version="1.0" encoding="UTF-8"?>',
      `<!-- ${NOTICE} -->`,
      '<plist version="1.0"><dict>',
      `<key>Label</key><string>${schedule.name}</string>`,
      `<key>ProgramArguments</key><array><string>/bin/sh</string><string>${schedule.script}</string></array>`,
      `<key>StartInterval</key><integer>${schedule.everySeconds}</integer>`,
      '<key>RunAtLoad</key><true/>',
      `<key>StandardErrorPath</key><string>/var/log/${schedule.name}.log</string>`,
      '</dict></plist>',
    ),
  ],
  isActive: ({ name }) => sh`launchctl print system/${name} >/dev/null`,
  enable: (schedule) => sh`${unload(schedule)}; launchctl bootstrap system ${plistOf(schedule)}`,
  disable: unload,
};

/** upstart has no timers, and cron no intervals, so the job wakes each minute to see whether it is due. */
const cron: Scheduler = {
  files: ({ name, script, everySeconds }) => {
    const due = `[ $(($(date +\\%s) / 60 \\% ${Math.ceil(everySeconds / 60)})) -eq 0 ]`;
    return [
      file(
        `/etc/cron.d/${name.replaceAll('.', '_')}`,
        `# ${NOTICE}`,
        `* * * * * root ${due} && /bin/sh ${script} 2>&1 | logger -t ${name}`,
      ),
    ];
  },
  isActive: () => sh`:`,
  enable: () => sh`:`,
  disable: () => sh`:`,
};

export function schedulerOf({ init }: Schedule): Scheduler {
  return init === 'launchd' ? interval : init === 'upstart' ? cron : timer;
}
