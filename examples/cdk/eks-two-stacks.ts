// A cluster from the original aws-eks module in one stack, and the orchestrator's set-up in another.
// npx cdk deploy --all --app "npx tsx examples/cdk/eks-two-stacks.ts"
import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { App, Stack, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AmiType, ClusterOrchestrator } from 'cdk-harness-cluster-orchestrator';

// Strong references keep the cluster's stack from being deleted before the orchestrator's.
export const app = new App({ context: { '@aws-cdk/core:defaultCrossStackReferences': 'strong' } });

const platform = new Stack(app, 'Platform');
const vpc = new ec2.Vpc(platform, 'Vpc', { maxAzs: 2, natGateways: 1, flowLogs: { All: {} } });
const cluster = new eks.Cluster(platform, 'Cluster', {
  clusterName: 'dev',
  version: eks.KubernetesVersion.V1_34,
  kubectlLayer: new KubectlV34Layer(platform, 'Kubectl'),
  vpc,
  vpcSubnets: [{ subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS }],
  clusterLogging: Object.values(eks.ClusterLoggingTypes),
  // The default, CONFIG_MAP, takes no access entries.
  authenticationMode: eks.AuthenticationMode.API_AND_CONFIG_MAP,
  defaultCapacity: 0,
});
// The chart runs on these nodes.
cluster.addNodegroupCapacity('System', { amiType: eks.NodegroupAmiType.AL2023_X86_64_STANDARD });
// Neither EKS module makes a provider by default.
const oidcProvider = new eks.OidcProviderNative(platform, 'Oidc', { url: cluster.clusterOpenIdConnectIssuerUrl });

const savings = new Stack(app, 'Savings');
new ClusterOrchestrator(savings, 'Orchestrator', {
  cluster,
  oidcProvider,
  ccmK8sConnectorId: 'dev-ccm',
  harnessApiKeySecret: Secret.fromSecretNameV2(savings, 'HarnessKey', 'harness/api-key'),
  // These belong to another stack, so the function tags them and that stack's template does not change.
  subnets: vpc.privateSubnets,
  securityGroups: [cluster.clusterSecurityGroup],
  amiType: AmiType.AL2023_X86_64_STANDARD,
  // Add `installChart: true` to have the stack install the chart and apply this pool.
  nodePools: [{ name: 'general' }],
});

// cdk-nag's findings on this app's own resources. The construct brings none.
const findings = {
  EKS1: 'Helm is run from outside the VPC. The endpoint takes only IAM-authenticated requests.',
  IAM4: "aws-eks gives the cluster, its nodes and its own functions AWS's managed policies.",
  IAM5: 'aws-eks writes the policies of the functions that create the cluster.',
  L1: 'aws-eks chooses the runtimes of its own functions.',
  SF1: 'aws-eks defines the state machine that waits for the cluster, and its logging.',
  SF2: 'aws-eks defines the state machine that waits for the cluster, without tracing.',
};
for (const [rule, reason] of Object.entries(findings)) {
  Validations.of(platform).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
