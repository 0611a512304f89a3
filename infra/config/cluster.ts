import { difference, pick } from 'es-toolkit';
import { defaultStackName } from '../../core/contract/names';
import type { ValuesOf } from '../../core/schema/fields';
import { readNodePools } from '../../core/schema/node-pools';
import { OPTIONS, readOptions } from '../../core/schema/options';
import { type Read, readFields, unknownKeys } from '../../core/schema/read-fields';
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

/** One cluster's keys. `otherKeys` are also valid in this place, so that a misspelling can suggest them. */
export function readCluster(
  given: Record<string, unknown>,
  label: (key: string) => string,
  otherKeys: string[] = [],
): Read<ClusterConfig> {
  const options = readOptions(pick(given, Object.keys(OPTIONS)), { label });
  const own = readFields(OWN_FIELDS, pick(given, Object.keys(OWN_FIELDS)), { label });
  const savings = readSavings(own.values.savings, { label: (key) => label(`savings.${key}`) });
  const pools = readNodePools(own.values.node_pools, { label });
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
      ...misplaced.map((key) => `${label(key)}: this goes under "savings". Indent it there.`),
      ...unknownKeys(difference(Object.keys(given), misplaced), [...CLUSTER_KEYS, ...otherKeys], label),
      ...[options, own, savings, pools].flatMap(({ problems }) => problems),
    ],
  };
}
