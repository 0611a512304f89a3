const CHART = 'harness-ccm-cluster-orchestrator';
const REPOSITORY = 'https://lightwing-downloads.s3.ap-southeast-1.amazonaws.com/cluster-orchestrator-helm-chart';

export interface ChartInputs {
  readonly harnessAccountId: string;
  readonly connectorId: string;
  readonly orchestratorId: string;
  readonly clusterName: string;
  readonly region: string;
  readonly clusterEndpoint: string;
  readonly controllerRoleArn: string;
  readonly instanceProfile: string;
  readonly nodeRoleArn: string;
}

/** The chart's values. Only the CLI passes `token`, because the token must never appear in a template. */
export function helmValues(inputs: ChartInputs, token?: string): Record<string, unknown> {
  return {
    harness: {
      accountID: inputs.harnessAccountId,
      k8sConnectorID: inputs.connectorId,
      ...(token === undefined ? {} : { ccm: { secret: { token } } }),
    },
    clusterOrchestrator: { id: inputs.orchestratorId },
    eksCluster: {
      name: inputs.clusterName,
      region: inputs.region,
      endpoint: inputs.clusterEndpoint,
      controllerRoleARN: inputs.controllerRoleArn,
      defaultInstanceProfile: { name: inputs.instanceProfile },
      nodeRole: { arn: inputs.nodeRoleArn },
    },
  };
}

/** The values need no quoting, because the options' patterns allow no character that a shell would interpret. */
export function helmInstallCommand(target: { clusterName: string; region: string; namespace: string }): string {
  return (
    `npx --no harness-orchestrator helm-values --cluster ${target.clusterName} --region ${target.region} | ` +
    `helm upgrade --install ${CHART} ${CHART} --repo ${REPOSITORY} --namespace ${target.namespace} --create-namespace -f -`
  );
}
