import { deepmergeCustom } from 'deepmerge-ts';

const merge = deepmergeCustom({ mergeArrays: false });

/** Merges maps key by key, at any depth. A list or scalar in a later map replaces the earlier one. */
export function mergeMaps(...maps: Record<string, unknown>[]): Record<string, unknown> {
  return merge(...maps) as Record<string, unknown>;
}
