const CHART = 'harness-ccm-cluster-orchestrator';
const REPOSITORY = 'https://lightwing-downloads.s3.ap-southeast-1.amazonaws.com/cluster-orchestrator-helm-chart';

export interface ChartWiring {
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

/** The chart's values. Only the command line passes `token`: it must never reach a template. */
export function helmValues(wiring: ChartWiring, token?: string): Record<string, unknown> {
  return {
    harness: {
      accountID: wiring.harnessAccountId,
      k8sConnectorID: wiring.connectorId,
      ...(token === undefined ? {} : { ccm: { secret: { token } } }),
    },
    clusterOrchestrator: { id: wiring.orchestratorId },
    eksCluster: {
      name: wiring.clusterName,
      region: wiring.region,
      endpoint: wiring.clusterEndpoint,
      controllerRoleARN: wiring.controllerRoleArn,
      defaultInstanceProfile: { name: wiring.instanceProfile },
      nodeRole: { arn: wiring.nodeRoleArn },
    },
  };
}

/** The option patterns admit nothing that a shell would interpret, so the values need no quoting. */
export function helmInstallCommand(target: { clusterName: string; region: string; namespace: string }): string {
  return (
    `npx --no harness-orchestrator helm-values --cluster ${target.clusterName} --region ${target.region} | ` +
    `helm upgrade --install ${CHART} ${CHART} --repo ${REPOSITORY} --namespace ${target.namespace} --create-namespace -f -`
  );
}
