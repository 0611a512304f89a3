import { hideKeys, quote, refuseIfAny } from '../errors';
import type { ValuesOf } from './fields';
import { NODE_POOL_FIELDS, nodePoolFields } from './node-pool-fields';
import { type Read, type Reading, isBlank, isMap, readFields } from './read-fields';

export { NODE_POOL_FIELDS };
export type NodePoolSpec = ValuesOf<typeof NODE_POOL_FIELDS>;
export type NodePools = Record<string, NodePoolSpec>;

/** Karpenter puts a pool's name in a label's value, hence 63. */
export const POOL_NAME = '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?';
export const MAX_POOLS = 20;
/** Each pool is stored in one SSM parameter. */
const MAX_POOL_BYTES = 6000;

/** A config file gives its booleans as text. */
function asSwitch(value: unknown): boolean | undefined {
  const typed = typeof value === 'object' ? '' : String(value).trim().toLowerCase();
  return ['true', 'false'].includes(typed) ? typed === 'true' : undefined;
}

const isName = (value: unknown): value is string | number =>
  ['string', 'number'].includes(typeof value) && !isBlank(value) && asSwitch(value) === undefined;

/** Every form that users write, as a map from name to unread details, or to `false` for a pool that is switched off. */
export function poolsByName(given: unknown, path = 'node_pools'): Record<string, unknown> {
  const { values, problems } = gather(given, path);
  refuseIfAny(problems);
  return values;
}

function gather(given: unknown, path: string): Read<Record<string, unknown>> {
  const pools = new Map<string, unknown>();
  const problems: string[] = [];
  if (isMap(given) && !isName(given.name)) {
    for (const [name, details] of Object.entries(given)) {
      if (isMap(details)) pools.set(name, details);
      else if (isBlank(details) || asSwitch(details) === true) pools.set(name, {});
      else if (asSwitch(details) === false) pools.set(name, false);
      else problems.push(`${path}.${name}: ${quote(details)} is not valid. Use a map of settings, true or false.`);
    }
    return { values: Object.fromEntries(pools), problems };
  }

  const detailed = new Set<string>();
  for (const [index, entry] of [given].flat().entries()) {
    const place = Array.isArray(given) ? `${path}[${index}]` : path;
    if (isName(entry)) {
      const names = String(entry).match(/[^\s,]+/g) ?? [];
      for (const name of names) if (!pools.has(name)) pools.set(name, {});
    } else if (isMap(entry) && isName(entry.name)) {
      const { name: typed, ...details } = entry;
      const name = String(typed).trim();
      if (detailed.has(name)) problems.push(`${place}: the pool ${quote(name)} is described twice. Keep one.`);
      detailed.add(name);
      pools.set(name, details);
    } else if (!isBlank(entry)) {
      problems.push(`${place}: ${quote(entry)} is not a pool. Use a pool's name, or a map that has "name".`);
    }
  }
  return { values: Object.fromEntries(pools), problems };
}

/** Reads every pool and reports every problem. Reading its own result again changes nothing. */
export function readNodePools(given: unknown, reading: Reading = {}): Read<NodePools> {
  const path = reading.label?.('node_pools') ?? 'node_pools';
  const { values: named, problems } = gather(given, path);
  const wanted = Object.entries(named).filter(([, details]) => details !== false);
  if (wanted.length > MAX_POOLS) {
    problems.push(`${path}: ${wanted.length} pools is past the limit of ${MAX_POOLS}. Declare fewer.`);
  }
  const pools = new Map<string, NodePoolSpec>();
  for (const [name, details] of wanted) {
    const pool = readPool(details, `${path}.${name.slice(0, 80)}`, reading);
    problems.push(...nameProblems(name, path, reading), ...pool.problems);
    pools.set(name, pool.values);
  }
  return { values: Object.fromEntries(pools), problems: problems.map(hideKeys) };
}

function nameProblems(name: string, path: string, { isDeferred }: Reading): string[] {
  if (isDeferred?.(name)) return [`${path}: a pool's name must be known at synth. Use a literal name.`];
  if (new RegExp(`^(?:${POOL_NAME})$`).test(name)) return [];
  return [
    `${path}: ${quote(name)} is not a valid pool name. ` +
      'Use up to 63 lower-case letters, digits and hyphens, with no hyphen first or last.',
  ];
}

function readPool(details: unknown, path: string, { isDeferred = () => false }: Reading): Read<NodePoolSpec> {
  const label = (key: string): string => `${path}.${key}`;
  const { values: pool, problems } = readFields(nodePoolFields(isDeferred), details, { label, isDeferred });
  // The family decides which devices get encrypted, so it must be known when the manifests are written.
  if (isDeferred(pool.ami_family)) {
    problems.push(`${label('ami_family')}: this must be known at synth. Use a literal family.`);
  }
  for (const key of ['labels', 'taints'] as const) {
    if (typeof pool[key] !== 'string') continue;
    problems.push(`${label(key)}: a whole list or map must be known at synth. Put the token in one value.`);
  }
  if (pool.raw_node_class?.amiFamily !== undefined && pool.ami_family === undefined) {
    problems.push(
      `${label('raw_node_class')}.amiFamily: the volumes would not follow this. Set the pool's AMI family.`,
    );
  }
  if (pool.ami_family?.startsWith('Windows') && pool.architecture === 'arm64') {
    problems.push(`${label('architecture')}: Windows nodes are amd64 only. Change the architecture or the AMI family.`);
  }
  const bytes = Buffer.byteLength(JSON.stringify(pool));
  if (bytes > MAX_POOL_BYTES) {
    problems.push(`${path}: ${bytes} bytes as JSON is past the limit of ${MAX_POOL_BYTES}. Shorten its raw fields.`);
  }
  return { values: pool, problems };
}
