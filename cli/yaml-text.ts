import { type ToStringOptions, stringify } from 'yaml';

/**
 * Formats lines as YAML comments. Line breaks and control characters are replaced, so that text from outside cannot end
 * a comment.
 */
export function commentText(lines: readonly string[]): string {
  return lines.map((line) => `${`# ${printable(line)}`.trimEnd()}\n`).join('');
}

export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, '\uFFFD');
}

export function yamlText(value: unknown, style: ToStringOptions = {}): string {
  // `compat` also quotes what a YAML 1.1 reader would misread, such as a cluster named "no".
  return stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false, ...style });
}
