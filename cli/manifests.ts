import { stringify } from 'yaml';
import { readParameter } from '../core/aws/ssm';
import { nodePoolParameterName } from '../core/contract/names';
import { discoveryTagKey } from '../core/contract/ownership';
import { splitList } from '../core/contract/record';
import { UserError } from '../core/errors';
import { type ExternalSecretInputs, externalSecretManifest } from '../core/kubernetes/external-secret';
import { nodePoolManifests } from '../core/kubernetes/node-pool-manifests';
import { type NodePools, readNodePools } from '../core/schema/node-pools';
import { prefixed, refuseProblems } from '../core/schema/problems';
import { loadConfig } from '../infra/config/load';
import { type AwsFlags, type FoundDeployment, accountOf, findDeployment } from './session';

export interface ManifestFlags extends AwsFlags, Pick<ExternalSecretInputs, 'secretKey' | 'storeName' | 'storeKind'> {
  readonly cluster: string;
  readonly config?: string;
  readonly only?: 'external-secret' | 'node-pools';
}

export async function printManifests(flags: ManifestFlags): Promise<void> {
  const found = await findDeployment(flags.cluster, flags);
  const { record } = found;
  const manifests = flags.only === 'node-pools' ? [] : [externalSecretManifest({ ...flags, ...record })];
  if (flags.only !== 'external-secret') {
    const pools = flags.config ? await poolsInFile(flags.config, found) : await deployedPools(found);
    const inputs = { ...record, amiType: record.amiType || undefined, kmsKeyArn: record.nodeKmsKeyArn || undefined };
    manifests.push(...nodePoolManifests(pools, { ...inputs, discoveryTagKey: discoveryTagKey(record.clusterName) }));
  }
  if (manifests.length === 0)
    throw new UserError(`Cluster ${record.clusterName} declares no node pools. Add node_pools and deploy.`);
  // Kubernetes reads YAML 1.1, in which strings such as "yes" and "on" must be quoted.
  process.stdout.write(
    manifests
      .map((manifest) => stringify(manifest, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }))
      .join('---\n'),
  );
}

/**
 * Reads the pools from SSM. The stand-alone template stores only its pools' names, so those pools get the default
 * settings.
 */
async function deployedPools({ session, record }: FoundDeployment): Promise<NodePools> {
  const stored = await Promise.all(
    splitList(record.nodePools).map(async (name) => {
      const details = await readParameter(session, nodePoolParameterName(record.clusterName, name));
      return { name, ...(details && (JSON.parse(Buffer.from(details, 'base64').toString()) as object)) };
    }),
  );
  const { values, problems } = readNodePools(stored);
  refuseProblems(prefixed(['node_pools'], problems));
  return values;
}

async function poolsInFile(path: string, { record }: FoundDeployment): Promise<NodePools> {
  const account = accountOf(record);
  const match = (await loadConfig(path)).clusters.find(
    ({ stack, spec }) =>
      spec.options.cluster_name === record.clusterName &&
      (stack.region ?? record.region) === record.region &&
      (stack.account ?? account) === account,
  );
  if (!match)
    throw new UserError(`${path} has no cluster ${record.clusterName} in ${record.region} of account ${account}.`);
  return match.spec.nodePools;
}
