import { omit, omitBy } from 'es-toolkit';
import { UserError, quote } from '../../core/errors';
import { isOff } from '../../core/schema/booleans';
import { mergeMaps } from '../../core/schema/merge';
import { poolsByName } from '../../core/schema/node-pools';
import { type Path, formatProblem, prefixed, refuseProblems } from '../../core/schema/problems';
import { isBlank, isMap } from '../../core/schema/read-fields';
import { SAVINGS } from '../../core/schema/savings';

/** The settings under a fleet's `defaults`, or under one of its clusters, before they are validated. */
export type Layer = Record<string, unknown>;

const SHARES = ['spot_percent', 'on_demand_percent'];
const WINDOW_DETAILS = ['replacement_days', 'replacement_start', 'replacement_end', 'replacement_time_zone'];

const mapAt = (value: unknown): Layer => (isMap(value) ? value : {});

/** Prepares a layer for merging. It throws if the layer has the wrong shape, since nothing could then be merged. */
export function readLayer(given: unknown, path: Path): Layer {
  if (isBlank(given)) return {};
  if (!isMap(given))
    throw new UserError(
      formatProblem({ path, message: `${quote(given)} is not a map. Write one "key: value" a line.` }),
    );
  const layer = { ...given };
  for (const key of ['savings', 'node_pools', 'tags']) if (isOff(layer[key])) layer[key] = null;
  if (layer.node_pools === undefined) return layer;
  // Pools merge by name, whichever form they were written in. An empty list removes all the pools in the defaults.
  const { values: byName, problems } = poolsByName(layer.node_pools);
  refuseProblems(prefixed([...path, 'node_pools'], problems));
  return { ...layer, node_pools: Object.keys(byName).length > 0 ? byName : null };
}

/**
 * Merges a cluster's settings over the defaults. Maps merge, lists and scalars replace, and a blank value removes the
 * default.
 */
export function mergeLayers(defaults: Layer, own: Layer): Layer {
  const merged = mergeMaps(withoutOverridden(defaults, own), own);
  const pools = Object.entries(mapAt(merged.node_pools)).map(([name, pool]) => [name, withoutBlanks(pool, 'labels')]);
  return { ...mapAt(withoutBlanks(merged, 'tags')), node_pools: Object.fromEntries(pools) };
}

/**
 * Drops the defaults that would contradict the cluster's own settings. For example, a cluster that sets `spot_percent`
 * does not inherit `on_demand_percent`.
 */
function withoutOverridden(defaults: Layer, own: Layer): Layer {
  const kept = omit(defaults, isOff(own.monitoring) ? ['alarm_topic_arn'] : []);
  if (!isMap(defaults.savings)) return kept;
  const savings = mapAt(own.savings);
  const window = SAVINGS.replacement_window.schema.safeParse(savings.replacement_window).data;
  const overridden = [
    ...(SHARES.some((key) => !isBlank(savings[key])) ? SHARES : []),
    ...(window === 'Always' || window === 'Never' ? WINDOW_DETAILS : []),
    ...(isBlank(savings.replacement_days) ? [] : ['replacement_window']),
  ];
  return { ...kept, savings: omit(defaults.savings, overridden) };
}

/**
 * Removes the tags or labels that a cluster has set to null. Their readers would keep them, because an empty tag or
 * label is valid.
 */
function withoutBlanks(owner: unknown, key: string): unknown {
  if (!isMap(owner) || !isMap(owner[key])) return owner;
  return { ...owner, [key]: omitBy(owner[key], (value) => value === null) };
}
