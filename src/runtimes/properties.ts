/** Reads the `Name=value` lines that come before a process's description, whose arguments could imitate them. */
export function propertiesIn(output: string): (name: string) => string {
  const [head = ''] = output.split('\nprocess ');
  return (name) => new RegExp(`^${name}=(.*)$`, 'm').exec(head)?.[1] ?? '';
}
