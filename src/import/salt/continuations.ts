/** PyYAML lets a bracket or a quote go on at any indentation, which the YAML standard does not. */
export function indentContinuations(text: string): string {
  let [margin, brackets, quote] = ['', 0, ''];
  let blockParent = Number.POSITIVE_INFINITY;
  const lines = text.split('\n').map((line) => {
    const indent = line.search(/\S/);
    if (indent < 0 || indent > blockParent) return line;
    const continues = brackets > 0 || quote !== '';
    // What follows `|` or `>` is text, whatever it starts with.
    blockParent = !continues && /[:-] [|>][-+\d]*$/.test(line.trimEnd()) ? indent : Number.POSITIVE_INFINITY;
    const opening = continues ? '' : /^(?: *(?:- +)*(?:[^\s#'"[{][^#]{0,200}?: +)?)(?=[[{'"])/.exec(line)?.[0];
    if (opening === undefined) return line;
    if (!continues) margin = ' '.repeat(Math.min(opening.length, 200) + 1);
    for (let at = opening.length; at < line.length; at++) {
      const [before = ' ', character = ''] = [line[at - 1], line[at]];
      if (quote === '"' && character === '\\') at++;
      else if (quote) quote = character === quote ? '' : quote;
      else if (character === '#' && /\s/.test(before)) break;
      else if (`'"`.includes(character) && /[\s[{,:']/.test(before)) quote = character;
      else brackets = Math.max(0, brackets + Number('[{'.includes(character)) - Number(']}'.includes(character)));
    }
    return continues ? margin + line : line;
  });
  return lines.join('\n');
}
