/** The known word that was most likely meant, if any is close. Case, `-` and `_` make no difference. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const typed = fold(word);
  let best: string | undefined;
  let shortest = Math.min(4, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const candidate of known) {
    const folded = fold(candidate);
    if (Math.abs(folded.length - typed.length) >= shortest) continue;
    const distance = editDistance(typed, folded);
    if (distance < shortest) [best, shortest] = [candidate, distance];
  }
  return best;
}

function fold(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}

/** Swapping two neighbours counts as one edit, since that is how typos happen. */
function editDistance(a: string, b: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => (i < 0 || j < 0 ? Math.max(i, j) + 1 : (rows[i]?.[j] ?? 0));
  for (let i = 0; i < a.length; i++) {
    const row: number[] = [];
    rows.push(row);
    for (let j = 0; j < b.length; j++) {
      const plain = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i] === b[j] ? 0 : 1));
      const swapped = i > 0 && j > 0 && a[i] === b[j - 1] && a[i - 1] === b[j];
      row.push(swapped ? Math.min(plain, at(i - 2, j - 2) + 1) : plain);
    }
  }
  return at(a.length - 1, b.length - 1);
}
