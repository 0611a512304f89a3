import { createHash } from 'node:crypto';

/** The first `length` hex digits of the SHA-256 of the parts, written as a JSON list. */
export function digest(length: number, ...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, length);
}
