import { groupBy } from 'es-toolkit';
import { UserError, quote } from '../../core/errors';
import { type Read, isBlank, isMap, unknownKeys } from '../../core/schema/read-fields';
import { CLUSTER_KEYS, type ClusterConfig, readCluster } from './cluster';
import { type Layer, mergeLayers, readLayer } from './layers';

const MAX_CLUSTERS = 1000;
export const FLEET_KEYS = ['defaults', 'clusters'];

/** Reads each cluster over the defaults, and refuses entries that would collide. */
export function readFleet(file: Layer): Read<ClusterConfig[]> {
  const misplaced = Object.keys(file).filter((key) => CLUSTER_KEYS.includes(key));
  const problems = [
    ...misplaced.map((key) => `${key}: in a file with "clusters", this goes under "defaults" or under a cluster.`),
    ...unknownKeys(
      Object.keys(file).filter((key) => !misplaced.includes(key)),
      FLEET_KEYS,
      (key) => key,
    ),
  ];
  const entries = Object.entries(isMap(file.clusters) ? file.clusters : {});
  if (entries.length === 0)
    throw new UserError(
      ...problems,
      'clusters: this needs a map from a label to each cluster\'s settings, such as "dev: {}".',
    );
  if (entries.length > MAX_CLUSTERS)
    throw new UserError(`clusters: ${entries.length} is past the limit of ${MAX_CLUSTERS}. Split the file.`);

  const defaults = readLayer(file.defaults, 'defaults');
  const clusters = entries.map(([id, entry]): ClusterConfig => {
    const path = `clusters.${id}`;
    if (!/^[0-9A-Za-z][\w-]{0,99}$/.test(id))
      problems.push(
        `clusters: ${quote(id)} is not a valid label. Use up to 100 letters, digits, hyphens and underscores.`,
      );
    const own = readLayer(entry, path);
    const merged = mergeLayers(defaults, own);
    if (isBlank(merged.cluster_name)) merged.cluster_name = id;
    // A problem is named where its key was written, so a bad default is reported once.
    const label = (key: string): string => `${isIn(defaults, key) && !isIn(own, key) ? 'defaults' : path}.${key}`;
    const read = readCluster(merged, label);
    problems.push(...read.problems);
    return { ...read.values, stack: { ...read.values.stack, id } };
  });
  // CDK names a stack's files after its label, and macOS and Windows ignore case in file names.
  for (const alike of Object.values(
    groupBy(
      entries.map(([id]) => `clusters.${id}`),
      (path) => path.toLowerCase(),
    ),
  ))
    if (alike.length > 1)
      problems.push(`${alike.join(', ')}: these differ only in case. Change a label, and set cluster_name.`);
  if (problems.length > 0) return { values: clusters, problems };
  const twins = clashes(
    clusters,
    ({ spec }) => spec.options.cluster_name,
    'cluster',
    'Keep one, or give each its account and region.',
  );
  return {
    values: clusters,
    problems:
      twins.length > 0
        ? twins
        : clashes(clusters, ({ stack }) => stack.stack_name, 'stack', 'Give each its own stack_name.'),
  };
}

function isIn(entry: unknown, path: string): boolean {
  return path.split('.').reduce((inner, key) => (isMap(inner) ? inner[key] : undefined), entry) !== undefined;
}

/** A blank account or region may turn out to be any, so only two that are given and differ keep entries apart. */
function clashes(
  clusters: ClusterConfig[],
  nameOf: (cluster: ClusterConfig) => string,
  what: string,
  fix: string,
): string[] {
  const differ = (one?: string, other?: string): boolean => one !== undefined && other !== undefined && one !== other;
  return Object.values(groupBy(clusters, (cluster) => `:${nameOf(cluster)}`)).flatMap((group) =>
    group.flatMap((cluster, index) => {
      const twin = group
        .slice(0, index)
        .find(
          ({ stack }) => !differ(stack.account, cluster.stack.account) && !differ(stack.region, cluster.stack.region),
        );
      return twin
        ? [
            `clusters.${twin.stack.id}, clusters.${cluster.stack.id}: both name the ${what} ${quote(nameOf(cluster))}. ${fix}`,
          ]
        : [];
    }),
  );
}
