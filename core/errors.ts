const HARNESS_KEY = /\b[ps]at\.[\w-]+\.[\w.-]+/g;

/** Hides anything shaped like a Harness API key or token. */
export function hideKeys(text: string): string {
  return text.replace(HARNESS_KEY, '[hidden]');
}

/** A failure that the user can act on. Each problem says what is wrong and how to fix it, so no stack trace is shown. */
export class UserError extends Error {
  readonly problems: string[];

  constructor(...problems: string[]) {
    const distinct = [...new Set(problems.map(hideKeys))];
    super(distinct.join('\n'));
    this.problems = distinct;
  }
}

export function refuseIfAny(problems: readonly string[]): void {
  if (problems.length > 0) throw new UserError(...problems);
}

/** A user's value as it appears in a message: quoted, on one line, short, and never a key. */
export function quote(value: unknown): string {
  const text = hideKeys(JSON.stringify(value) ?? String(value));
  return text.length > 120 ? `${text.slice(0, 117)}...` : text;
}

/** "a, b, c and 7 more". */
export function someOf(items: readonly string[], most = 10): string {
  const rest = items.length - most;
  return items.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function messageOf(error: unknown): string {
  return (error as Error | undefined)?.message ?? String(error);
}
