// A VPC, an EKS cluster and the orchestrator's set-up in one stack, with aws-eks-v2 and native tags.
// npx cdk deploy --app "npx tsx examples/cdk/eks.ts"
import { App, Stack, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AmiType, ClusterOrchestrator } from 'cdk-harness-cluster-orchestrator';

const clusterName = 'dev';

export const app = new App();
const stack = new Stack(app, 'Dev');

const vpc = new ec2.Vpc(stack, 'Vpc', { maxAzs: 2, natGateways: 1, flowLogs: { All: {} } });

// This module always makes a cluster in authentication mode API, which the nodes' access entry needs.
const cluster = new eks.Cluster(stack, 'Cluster', {
  clusterName,
  version: eks.KubernetesVersion.V1_34,
  vpc,
  vpcSubnets: [{ subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS }],
  clusterLogging: Object.values(eks.ClusterLoggingTypes),
  // The chart runs on these nodes. The default, Auto Mode, brings an autoscaler of its own.
  defaultCapacityType: eks.DefaultCapacityType.NODEGROUP,
  defaultCapacity: 0,
});
const systemNodes = cluster.addNodegroupCapacity('System', { amiType: eks.NodegroupAmiType.AL2023_X86_64_STANDARD });

// Neither EKS module makes a provider by default.
const oidcProvider = new eks.OidcProviderNative(stack, 'Oidc', { url: cluster.clusterOpenIdConnectIssuerUrl });

new ClusterOrchestrator(stack, 'Orchestrator', {
  cluster,
  // `cluster.clusterName` is a token. With the literal too, this stack's own subnets get native tags.
  clusterName,
  oidcProvider,
  ccmK8sConnectorId: 'dev-ccm',
  harnessApiKeySecret: Secret.fromSecretNameV2(stack, 'HarnessKey', 'harness/api-key'),
  subnets: vpc.privateSubnets,
  // EKS makes this group, not CloudFormation, so the function tags it.
  securityGroups: [cluster.clusterSecurityGroup],
  amiType: AmiType.AL2023_X86_64_STANDARD,
  // Add `installChart: true` to have the stack install the chart and apply this pool.
  nodePools: [{ name: 'general' }],
});

// cdk-nag's findings on this app's own resources. The construct brings none.
Validations.of(cluster).acknowledge({
  id: 'AwsSolutions-EKS1',
  reason: 'Helm is run from outside the VPC. The endpoint takes only IAM-authenticated requests.',
});
for (const role of [cluster.role, systemNodes.role]) {
  Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM4', reason: "These are AWS's own policies for EKS." });
}
