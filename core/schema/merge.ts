import { deepmergeCustom } from 'deepmerge-ts';

const merge = deepmergeCustom({ mergeArrays: false });

/** Later maps win. Maps merge key by key, at any depth; lists and scalars replace. */
export function mergeMaps(...maps: Record<string, unknown>[]): Record<string, unknown> {
  return merge(...maps) as Record<string, unknown>;
}
