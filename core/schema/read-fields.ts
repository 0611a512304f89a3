import { closest, distance } from 'fastest-levenshtein';
import { UserError, quote, someOf } from '../errors';
import { type Field, type Fields, type ValuesOf, loosely } from './fields';

export interface Reading {
  /** How a message names a key: with its path in a file, or as the construct's prop. */
  readonly label?: (key: string) => string;
  /** True for a value that is only known at deploy time. It passes through, and the function reads it then. */
  readonly isDeferred?: (value: unknown) => boolean;
}

export interface Read<T> {
  readonly values: T;
  readonly problems: string[];
}

/** A whole value that starts like a key, a full-length key anywhere in one, or a dynamic reference. */
const SECRET_LIKE = /^[ps]at\.[^.]+\.[^.]|\b[ps]at(\.[\w-]+){2}\.\w{16}|\{\{resolve:/;

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** Reads every field and reports every problem. Reading its own result again changes nothing. */
export function readFields<F extends Fields>(fields: F, given: unknown, reading: Reading = {}): Read<ValuesOf<F>> {
  const { label = (key: string) => key, isDeferred = () => false } = reading;
  const raw = isMap(given) ? given : {};
  const problems = unknownKeys(Object.keys(raw), Object.keys(fields), label);
  if (!isMap(given) && !isBlank(given)) {
    problems.push(`${label('').replace(/\.$/, '') || 'The file'}: this is not a map. Write one "key: value" a line.`);
  }
  const values: Record<string, unknown> = {};
  for (const [key, field] of Object.entries(fields)) {
    try {
      values[key] = readField(field, raw[key], label(key), isDeferred);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(...error.problems.map((problem) => (/^[.[]/.test(problem) ? label(key) + problem : problem)));
      values[key] = field.default;
    }
  }
  return { values: values as ValuesOf<F>, problems };
}

export function unknownKeys(keys: string[], known: string[], label: (key: string) => string): string[] {
  return keys
    .filter((key) => !known.includes(key))
    .map((key) => {
      const typed = loosely(key).slice(0, 80);
      const nearest = closest(typed, known.map(loosely));
      const isNear = distance(typed, nearest) <= Math.max(2, typed.length / 3);
      const stem = typed.replace(/s$/, '');
      const meant = known.find((name) =>
        isNear ? loosely(name) === nearest : stem.length > 2 && loosely(name).includes(stem),
      );
      const fix = meant ? `Did you mean ${meant}?` : `The keys here are ${someOf(known, 12)}.`;
      return `${label(key.slice(0, 80))}: unknown key. ${fix}`;
    });
}

function readField(field: Field, value: unknown, name: string, isDeferred: (value: unknown) => boolean): unknown {
  if (isBlank(value)) {
    if (field.required) throw new UserError(`${name}: a value is required. Use ${field.expected}.`);
    return field.default;
  }
  if (isDeferred(value)) return value;
  if (field.shape !== 'list') return readOne(field, value, name);

  const members = [value]
    // Two deep, for a YAML alias of one list inside another.
    .flat(2)
    .flatMap((member) => (typeof member === 'string' && !isDeferred(member) ? member.split(/[\s,]+/) : [member]));
  const distinct = [...new Set(members.filter((member) => !isBlank(member)))];
  if (field.max !== undefined && distinct.length > field.max) {
    throw new UserError(`${name}: ${distinct.length} entries is past the limit of ${field.max}. List fewer.`);
  }
  return [...new Set(distinct.map((member) => (isDeferred(member) ? member : readOne(field, member, name))))];
}

export function looksSecret(value: unknown): boolean {
  // Without quotes, YAML reads {{resolve:...}} as a map with one odd key.
  const typed = isMap(value) ? Object.keys(value)[0]?.replace(/^\{ /, '{{') : value;
  return typeof typed === 'string' && SECRET_LIKE.test(typed);
}

export function refuseSecret(value: unknown, name: string, expected: string): void {
  if (looksSecret(value)) {
    throw new UserError(
      `${name}: this looks like a Harness key or a dynamic reference, which must stay out of templates. Use ${expected}.`,
    );
  }
}

function readOne(field: Field, value: unknown, name: string): unknown {
  // CloudFormation turns numbers and booleans into text, so every scalar is read as text.
  const tidy = typeof value === 'object' ? value : String(value).trim();
  refuseSecret(tidy, name, field.expected);
  const result = field.schema.safeParse(tidy);
  if (result.success) return result.data;
  throw new UserError(`${name}: ${field.sensitive ? 'the value' : quote(tidy)} is not valid. Use ${field.expected}.`);
}

/** Makes the function that adds a problem between several keys, unless one of them is only known at deploy time. */
export function rulesOver<T>(
  values: T,
  problems: string[],
  reading: Reading,
): (keys: (keyof T & string)[], isBroken: boolean, problem: string) => void {
  const { label = (key: string) => key, isDeferred } = reading;
  return (keys, isBroken, problem) => {
    if (isBroken && !keys.some((key) => isDeferred?.(values[key])))
      problems.push(`${keys.map(label).join(', ')}: ${problem}`);
  };
}
