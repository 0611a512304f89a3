import { parse } from 'yaml';
import { HOME } from '../stand-ins/aws/aws';
import { detailsOf } from '../stand-ins/aws/ec2';
import { addonsOf } from '../stand-ins/aws/eks';
import { CLI, node } from './run';
import type { Scenario } from './scenario';

export const [PRIVATE_A, PRIVATE_B, PUBLIC, CONTROL_A] = ['a', 'b', 'c', 'd'].map((c) => `subnet-${c.repeat(8)}`);
export const [CLUSTER_GROUP, NODE_GROUP] = ['sg-cccccccc', 'sg-dddddddd'];
export const IMAGES = {
  x86: 'amazon-eks-node-al2023-x86_64-standard-1.33-v20261201',
  arm: 'amazon-eks-node-al2023-arm64-standard-1.33-v20261201',
};

/** Gives a scenario's clusters a realistic network and nodes, and runs the built `init` against them. */
export function initRig(s: Scenario) {
  const { aws, world } = s;
  const clusterOf = (name = 'dev') => aws.at().clusters[`:${name}`];

  /** The cluster's own subnets are a small one for its control plane, a private one and a public one. */
  async function addNetwork(name = 'dev') {
    await aws.addResources([PRIVATE_A, PRIVATE_B, PUBLIC, CONTROL_A, CLUSTER_GROUP, NODE_GROUP]);
    Object.assign(detailsOf(aws.at()), {
      [PRIVATE_B]: { availabilityZone: 'us-west-2b' },
      [PUBLIC]: { availabilityZone: 'us-west-2c', egress: 'public', mapPublicIpOnLaunch: true },
    });
    const network = { subnetIds: [CONTROL_A, PRIVATE_B, PUBLIC], clusterSecurityGroupId: CLUSTER_GROUP };
    Object.assign(clusterOf(name).resourcesVpcConfig, network);
  }

  function addNode({ cluster = 'dev', image = IMAGES.x86, groups = [NODE_GROUP], tags = {}, ...details }: any = {}) {
    const serial = String(++aws.state.serial).padStart(8, '0');
    const imageId = `ami-e${serial}`;
    const architecture = /arm64|aarch64/.test(image) ? 'arm64' : 'x86_64';
    aws.at().tags[imageId] = {};
    detailsOf(aws.at())[imageId] = { name: image, architecture };
    const groupSet = groups.map((groupId) => ({ groupId }));
    aws.at().instances.push({
      id: `i-${serial}`,
      state: 'running',
      profileArn: 'arn:aws:iam::123456789012:instance-profile/node-group',
      tags: { [`kubernetes.io/cluster/${cluster}`]: 'owned', ...tags },
      details: { imageId, architecture, subnetId: PRIVATE_A, groupSet, ...details },
    });
  }

  const addAddon = (addonName) => (addonsOf(aws.at())[`dev/${addonName}`] = { addonName, status: 'ACTIVE' });
  const cli = (args: string[], env = {}) => node([CLI, ...args], { env: { ...world.environment(HOME), ...env } });

  /** Runs the command, and checks that it wrote nothing to AWS or Harness and showed no key. */
  async function init(flags: string[] = [], env = {}) {
    world.calls = [];
    const result = await cli(['init', '--harness-endpoint', world.urls.harness, ...flags], env);
    expect(world.calls.filter(({ isWrite }) => isWrite)).toEqual([]);
    expect(result.stdout + result.stderr).not.toContain(s.key);
    return { ...result, config: parse(result.stdout), warnings: result.stderr.split('\n').filter(Boolean) };
  }

  return { clusterOf, addNetwork, addNode, addAddon, cli, init };
}
