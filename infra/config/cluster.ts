import { difference, pick } from 'es-toolkit';
import { defaultStackName } from '../../core/contract/names';
import { isOff } from '../../core/schema/booleans';
import type { ValuesOf } from '../../core/schema/fields';
import { readNodePools } from '../../core/schema/node-pools';
import { OPTIONS, readOptions } from '../../core/schema/options';
import { type ReadResult, prefixed } from '../../core/schema/problems';
import { readFields, unknownKeys } from '../../core/schema/read-fields';
import { SAVINGS, readSavings } from '../../core/schema/savings';
import type { DeploymentSpec } from '../resources/deployment-spec';
import { FILE_FIELDS, STACK_FIELDS } from './file-fields';

export interface StackConfig extends ValuesOf<typeof STACK_FIELDS> {
  /** The name that CDK's commands select the stack by. */
  readonly id: string;
  readonly stack_name: string;
}

export interface ClusterConfig {
  readonly stack: StackConfig;
  readonly spec: DeploymentSpec;
}

const OWN_FIELDS = { ...STACK_FIELDS, ...FILE_FIELDS };
export const CLUSTER_KEYS = [...Object.keys(OPTIONS), ...Object.keys(OWN_FIELDS)];

/**
 * Reads one cluster's settings. `otherKeys` are the other keys that are valid at this place in the file, which can be
 * suggested for a misspelt key.
 */
export function readCluster(given: Record<string, unknown>, otherKeys: string[] = []): ReadResult<ClusterConfig> {
  const options = readOptions(pick(given, Object.keys(OPTIONS)));
  const own = readFields(OWN_FIELDS, pick(given, Object.keys(OWN_FIELDS)));
  const savings = readSavings(own.values.savings);
  const pools = readNodePools(isOff(own.values.node_pools) ? undefined : own.values.node_pools);
  const { account, region, tags, removal_policy } = own.values;
  const misplaced = Object.keys(given).filter((key) => Object.hasOwn(SAVINGS, key));
  const name = own.values.stack_name ?? defaultStackName(options.values.cluster_name ?? '');
  return {
    values: {
      stack: { id: name, stack_name: name, account, region, tags },
      spec: {
        options: options.values,
        savings: savings.values,
        nodePools: pools.values,
        tags,
        retains: removal_policy !== 'destroy',
      },
    },
    problems: [
      ...misplaced.map((key) => ({ path: [key], message: 'this goes under "savings". Indent it there.' })),
      ...unknownKeys(difference(Object.keys(given), misplaced), [...CLUSTER_KEYS, ...otherKeys]),
      ...options.problems,
      ...own.problems,
      ...prefixed(['savings'], savings.problems),
      ...prefixed(['node_pools'], pools.problems),
    ],
  };
}
