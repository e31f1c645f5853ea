import { lines, type Script, sh } from '../util/shell.js';

/**
 * Where SELinux is enabled, gives these files and folders the labels that its policy has for their places, and the
 * program one that systemd may execute: under a prefix such as /srv it would inherit one that it may not. Some file
 * systems hold no labels, so a failure is left for the start to report.
 */
export function relabel(paths: string[], program?: string): Script {
  return lines(
    sh`if selinuxenabled 2>/dev/null; then`,
    sh`  restorecon -R -i ${paths} >&2 || :`,
    program !== undefined &&
      sh`  ls -LZ ${program} | grep -qE ':(bin|usr|[a-z_]+_exec)_t:' || chcon -t bin_t ${program} || :`,
    sh`fi`,
  );
}
