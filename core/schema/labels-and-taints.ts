import { UserError, quote, refuseIfAny } from '../errors';
import { loosely } from './fields';
import { isBlank, isMap, looksSecret } from './read-fields';

// Labels and taints. Each problem starts with "." or "[", so that `readFields` puts the field's path before it.

export type IsDeferred = (value: unknown) => boolean;

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const WORD = '[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';
const DOMAIN_PART = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';
const KEY = new RegExp(`^((?=[^/]{1,253}/)${DOMAIN_PART}(\\.${DOMAIN_PART})*/)?${WORD}$`);
const VALUE = new RegExp(`^(${WORD})?$`);
const WORD_RULE = 'up to 63 letters, digits and _.- that start and end with a letter or digit';

/** A list or map has no text, and gives `undefined`. */
function asText(value: unknown): string | undefined {
  if (isBlank(value)) return '';
  return typeof value === 'object' ? undefined : String(value).trim();
}

function pairProblems(key: unknown, value: unknown, isDeferred: IsDeferred): string[] {
  const fits = (part: unknown, pattern: RegExp): boolean => {
    const typed = asText(part);
    return typed !== undefined && (isDeferred(typed) || pattern.test(typed));
  };
  if ([key, value].some(looksSecret)) return ['this looks like a Harness key or a dynamic reference. Remove it.'];
  const problems: string[] = [];
  if (!fits(key, KEY)) {
    problems.push(`the key ${quote(key ?? '')} is not valid. Use ${WORD_RULE}, after an optional "example.com/".`);
  }
  if (!fits(value, VALUE)) problems.push(`the value ${quote(value)} is not valid. Use ${WORD_RULE}.`);
  return problems;
}

export function readLabels(given: Record<string, unknown>, isDeferred: IsDeferred): Record<string, string> {
  const pairs = Object.entries(given);
  refuseIfAny(
    pairs.flatMap(([key, value]) =>
      pairProblems(key, value, isDeferred).map((problem) => `[${quote(key)}]: ${problem}`),
    ),
  );
  return Object.fromEntries(pairs.map(([key, value]) => [key.trim(), asText(value) ?? '']));
}

export function readTaints(given: unknown, isDeferred: IsDeferred): Taint[] {
  const entries = [given]
    .flat()
    .flatMap((entry) => (typeof entry === 'string' ? entry.split(',') : [entry]))
    .filter((entry) => !isBlank(entry));
  const taints: Taint[] = [];
  const problems: string[] = [];
  for (const [index, entry] of entries.entries()) {
    try {
      const taint = readTaint(entry, isDeferred);
      if (taints.some(({ key, effect }) => key === taint.key && effect === taint.effect)) {
        throw new UserError(`${quote(taint.key)} already has a ${taint.effect} taint. Keep one.`);
      }
      taints.push(taint);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(...error.problems.map((problem) => `[${index}]: ${problem}`));
    }
  }
  refuseIfAny(problems);
  return taints;
}

function readTaint(entry: unknown, isDeferred: IsDeferred): Taint {
  const parts = typeof entry === 'string' ? splitTaint(entry) : entry;
  if (!isMap(parts) || Object.keys(parts).some((part) => !['key', 'value', 'effect'].includes(part))) {
    throw new UserError(`${quote(entry)} is not a taint. Use key=value:NoSchedule, or a map of key, value and effect.`);
  }
  const problems = pairProblems(parts.key, parts.value, isDeferred);
  const typed = asText(parts.effect) ?? '';
  const effect = isDeferred(typed) ? typed : EFFECTS.find((known) => loosely(known) === loosely(typed));
  if (effect === undefined) {
    problems.push(`the effect ${quote(parts.effect ?? '')} is not valid. Use one of ${EFFECTS.join(', ')}.`);
  }
  refuseIfAny(problems);
  const value = asText(parts.value);
  return { key: asText(parts.key) ?? '', ...(value ? { value } : {}), effect: effect ?? '' };
}

/** The form that `kubectl taint` takes. A CDK token holds neither separator, so one inside a part stays whole. */
function splitTaint(typed: string): Record<string, unknown> | undefined {
  return /^(?<key>[^=:]*)(=(?<value>[^=:]*))?:(?<effect>[^=:]*)$/.exec(typed)?.groups;
}
