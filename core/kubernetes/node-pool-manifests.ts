import { CLUSTER_ANNOTATION, DISCOVERY_VALUE } from '../contract/ownership';
import { AMI_TYPES } from '../schema/ami';
import { mergeMaps } from '../schema/merge';
import { AMI_FAMILIES, type AmiFamily } from '../schema/node-pool-fields';
import type { NodePoolSpec, NodePools } from '../schema/node-pools';

/** Any of these may be a CDK token, so they are copied into the manifests without being parsed. */
export interface NodePoolInputs {
  readonly clusterName: string;
  readonly instanceProfile: string;
  readonly discoveryTagKey: string;
  readonly amiType?: string;
  readonly kmsKeyArn?: string;
}

type Manifest = Record<string, unknown>;

interface Image {
  readonly family: AmiFamily;
  readonly architecture?: string;
}

const NODE_CLASS = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass' };

/** An EC2NodeClass and a NodePool for each pool, both named after it. */
export function nodePoolManifests(pools: NodePools, inputs: NodePoolInputs): Manifest[] {
  const defaultImage = imageOf(inputs.amiType);
  return Object.entries(pools).flatMap(([name, pool]) => {
    const family = pool.ami_family ?? defaultImage.family;
    const architecture = pool.architecture ?? (isWindows(family) ? 'amd64' : defaultImage.architecture);
    // The cluster's name goes in an annotation, because it can be too long for a label.
    const metadata = (): Manifest => ({ name, annotations: { [CLUSTER_ANNOTATION]: inputs.clusterName } });
    return [
      {
        apiVersion: `${NODE_CLASS.group}/v1`,
        kind: NODE_CLASS.kind,
        metadata: metadata(),
        spec: mergeMaps(nodeClassSpec(pool, family, inputs), pool.raw_node_class ?? {}),
      },
      {
        apiVersion: 'karpenter.sh/v1',
        kind: 'NodePool',
        metadata: metadata(),
        spec: mergeMaps(nodePoolSpec(name, pool, { family, architecture }), pool.raw_node_pool ?? {}),
      },
    ];
  });
}

function isWindows(family: AmiFamily): boolean {
  return family.startsWith('Windows');
}

/**
 * Derives the AMI family and architecture from an EKS AMI type. EKS's `CUSTOM` says nothing about the image, so it maps
 * to AL2023. Karpenter's `Custom` family would leave nodes with no bootstrap script.
 */
function imageOf(amiType = 'CUSTOM'): Image {
  if (amiType === 'CUSTOM' || !AMI_TYPES.includes(amiType)) return { family: 'AL2023' };
  const [system, , year] = amiType.split('_');
  const name = system === 'WINDOWS' ? `WINDOWS${year}` : system;
  return {
    family: AMI_FAMILIES.find((family) => family.toUpperCase() === name) ?? 'AL2023',
    architecture: amiType.includes('ARM_64') ? 'arm64' : 'amd64',
  };
}

function nodeClassSpec(pool: NodePoolSpec, family: AmiFamily, inputs: NodePoolInputs): Manifest {
  const tagged = (): Manifest[] => [{ tags: { [inputs.discoveryTagKey]: DISCOVERY_VALUE } }];
  const kmsKeyID = pool.kms_key_arn ?? inputs.kmsKeyArn;
  return {
    amiFamily: family,
    instanceProfile: inputs.instanceProfile,
    amiSelectorTerms: tagged(),
    subnetSelectorTerms: tagged(),
    securityGroupSelectorTerms: tagged(),
    // The hop limit is 2 so that pods can reach instance metadata. The chart's Spot interruption listener is a pod, and
    // it is not known to use the host's network.
    metadataOptions: { httpEndpoint: 'enabled', httpTokens: 'required', httpPutResponseHopLimit: 2 },
    blockDeviceMappings: Object.entries(diskSizes(family, pool.disk_size)).map(([deviceName, size]) => ({
      deviceName,
      ebs: {
        volumeSize: `${size}Gi`,
        volumeType: 'gp3',
        encrypted: true,
        ...(kmsKeyID && { kmsKeyID }),
        deleteOnTermination: true,
      },
    })),
  };
}

/**
 * Karpenter's default sizes in GiB, by device. All devices are listed, because setting any block device mapping
 * replaces all of Karpenter's defaults.
 */
function diskSizes(family: AmiFamily, size: number | undefined): Record<string, number> {
  if (family === 'Bottlerocket') return { '/dev/xvda': 4, '/dev/xvdb': size ?? 20 };
  return isWindows(family) ? { '/dev/sda1': size ?? 50 } : { '/dev/xvda': size ?? 20 };
}

function nodePoolSpec(name: string, pool: NodePoolSpec, image: Image): Manifest {
  const requirements = Object.entries({
    'kubernetes.io/os': isWindows(image.family) ? 'windows' : 'linux',
    'kubernetes.io/arch': image.architecture ?? [],
    'karpenter.sh/capacity-type': pool.capacity_types,
    'karpenter.k8s.aws/instance-family': pool.instance_families,
    'topology.kubernetes.io/zone': pool.zones,
  })
    .map(([key, values]) => ({ key, operator: 'In', values: [values].flat() }))
    .filter(({ values }) => values.length > 0);
  const limits = {
    ...(pool.cpu_limit !== undefined && { cpu: String(pool.cpu_limit) }),
    ...(pool.memory_limit !== undefined && { memory: pool.memory_limit }),
  };
  return {
    template: {
      ...(pool.labels && { metadata: { labels: pool.labels } }),
      spec: { nodeClassRef: { ...NODE_CLASS, name }, requirements, ...(pool.taints && { taints: pool.taints }) },
    },
    ...(Object.keys(limits).length > 0 && { limits }),
  };
}
