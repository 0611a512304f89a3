import { groupBy } from 'es-toolkit';
import { quote } from '../../core/errors';
import { type Path, type Problem, type ReadResult, formatPath, mapPaths } from '../../core/schema/problems';
import { isBlank, isMap, unknownKeys } from '../../core/schema/read-fields';
import { CLUSTER_KEYS, type ClusterConfig, readCluster } from './cluster';
import { type Layer, mergeLayers, readLayer } from './layers';

const MAX_CLUSTERS = 1000;
export const FLEET_KEYS = ['defaults', 'clusters'];

/** Reads each cluster of a fleet file over the file's defaults, and reports entries that would collide. */
export function readFleet(file: Layer): ReadResult<ClusterConfig[]> {
  const entries = Object.entries(isMap(file.clusters) ? file.clusters : {});
  if (entries.length === 0) {
    const message = 'this needs a map from a label to each cluster\'s settings, such as "dev: {}".';
    return { values: [], problems: [...topLevelProblems(file), { path: ['clusters'], message }] };
  }
  if (entries.length > MAX_CLUSTERS) {
    const message = `${entries.length} is past the limit of ${MAX_CLUSTERS}. Split the file.`;
    return { values: [], problems: [{ path: ['clusters'], message }] };
  }

  const defaults = readLayer(file.defaults, ['defaults']);
  const results = entries.map(([id, entry]) => readEntry(id, entry, defaults));
  const clusters = results.map(({ values }) => values);
  const problems = [
    ...topLevelProblems(file),
    ...results.flatMap((result) => result.problems),
    ...labelsDifferingInCase(entries.map(([id]) => id)),
  ];
  return { values: clusters, problems: problems.length > 0 ? problems : collisions(clusters) };
}

function topLevelProblems(file: Layer): Problem[] {
  const misplaced = Object.keys(file).filter((key) => CLUSTER_KEYS.includes(key));
  const others = Object.keys(file).filter((key) => !misplaced.includes(key));
  const message = 'in a file with "clusters", this goes under "defaults" or under a cluster.';
  return [...misplaced.map((key) => ({ path: [key], message })), ...unknownKeys(others, FLEET_KEYS)];
}

function readEntry(id: string, entry: unknown, defaults: Layer): ReadResult<ClusterConfig> {
  const own = readLayer(entry, ['clusters', id]);
  const merged = mergeLayers(defaults, own);
  if (isBlank(merged.cluster_name)) merged.cluster_name = id;
  const { values, problems } = readCluster(merged);

  // A problem is reported where its key was written, so that a bad default is reported once, not once per cluster.
  const whereWritten = (path: Path): Path => {
    const key = formatPath(path.slice(0, path[0] === 'savings' ? 2 : 1));
    return hasKey(defaults, key) && !hasKey(own, key) ? ['defaults', ...path] : ['clusters', id, ...path];
  };
  return {
    values: { ...values, stack: { ...values.stack, id } },
    problems: [...labelProblems(id), ...mapPaths(problems, whereWritten)],
  };
}

function hasKey(layer: unknown, dottedKey: string): boolean {
  return dottedKey.split('.').reduce((inner, key) => (isMap(inner) ? inner[key] : undefined), layer) !== undefined;
}

function labelProblems(id: string): Problem[] {
  if (/^[0-9A-Za-z][\w-]{0,99}$/.test(id)) return [];
  const message = `${quote(id)} is not a valid label. Use up to 100 letters, digits, hyphens and underscores.`;
  return [{ path: ['clusters'], message }];
}

function problemBetween([first, ...others]: string[], message: string): Problem {
  return { path: ['clusters', first!], otherPaths: others.map((id) => ['clusters', id]), message };
}

/** CDK names a stack's files after its label, and macOS and Windows ignore case in file names. */
function labelsDifferingInCase(ids: string[]): Problem[] {
  return groupsOf(ids, (id) => id.toLowerCase())
    .filter((group) => group.length > 1)
    .map((group) => problemBetween(group, 'these differ only in case. Change a label, and set cluster_name.'));
}

/** Two entries for one cluster usually share a stack name too, so stack names are checked only if the clusters differ. */
function collisions(clusters: ClusterConfig[]): Problem[] {
  const sameCluster = duplicates(
    clusters,
    ({ spec }) => spec.options.cluster_name,
    'cluster',
    'Keep one, or give each its account and region.',
  );
  if (sameCluster.length > 0) return sameCluster;
  return duplicates(clusters, ({ stack }) => stack.stack_name, 'stack', 'Give each its own stack_name.');
}

/**
 * Reports entries that use the same name in what may be the same account and region. A blank account or region comes
 * from the credentials at deploy time, so it is treated as matching any other.
 */
function duplicates(
  clusters: ClusterConfig[],
  nameOf: (cluster: ClusterConfig) => string,
  what: string,
  fix: string,
): Problem[] {
  const differ = (one?: string, other?: string): boolean => one !== undefined && other !== undefined && one !== other;
  return groupsOf(clusters, nameOf).flatMap((group) =>
    group.flatMap((cluster, index) => {
      const earlier = group
        .slice(0, index)
        .find(
          ({ stack }) => !differ(stack.account, cluster.stack.account) && !differ(stack.region, cluster.stack.region),
        );
      if (!earlier) return [];
      const message = `both name the ${what} ${quote(nameOf(cluster))}. ${fix}`;
      return [problemBetween([earlier.stack.id, cluster.stack.id], message)];
    }),
  );
}

/** The colon keeps names such as "constructor" and "1" from being treated specially as object keys. */
function groupsOf<T>(items: T[], nameOf: (item: T) => string): T[][] {
  return Object.values(groupBy(items, (item) => `:${nameOf(item)}`));
}
