import { isEqual } from 'es-toolkit';
import { ApiError } from './status';

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Applies a JSON merge patch (RFC 7386), and returns a new value. */
export function mergePatch(target, patch) {
  if (!isMap(patch)) return patch;
  const merged = { ...(isMap(target) && target) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

/** Returns `live` without the fields that `before` set and that none of `kept` sets. */
function withoutDropped(live, before, kept: any[]) {
  const remaining = Object.entries(live).flatMap(([key, value]) => {
    if (before[key] === undefined) return [[key, value]];
    const holders = kept.map((one) => one[key]).filter((one) => one !== undefined);
    if (!isMap(value) || !isMap(before[key])) return holders.length > 0 ? [[key, value]] : [];
    const inner = withoutDropped(value, before[key], holders);
    return holders.length > 0 || Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(remaining);
}

/** Returns the paths of the fields that both objects set, to different values. */
function conflicts(one, other, path = ''): string[] {
  if (one === undefined || other === undefined || isEqual(one, other)) return [];
  if (!isMap(one) || !isMap(other)) return [path];
  return Object.keys(one).flatMap((key) => conflicts(one[key], other[key], `${path}.${key}`));
}

/**
 * A small server-side apply, in which every list is one field. `applied` holds what each field manager last applied.
 * A field that a manager stops applying is removed, unless another manager applied it too.
 */
export function serverSideApply(live, applied: Record<string, any>, manager: string, wanted, force: boolean) {
  const { [manager]: before = {}, ...others } = applied;
  const changed = conflicts(wanted, live);
  for (const [other, fields] of Object.entries(force ? {} : others)) {
    const contested = conflicts(wanted, fields).find((path) => changed.includes(path));
    if (contested) throw new ApiError(409, `Apply failed with 1 conflict: conflict with "${other}": ${contested}`);
  }
  return mergePatch(withoutDropped(live, before, [wanted, ...Object.values(others)]), wanted);
}
