/** What the stack installs into the cluster. With the three switches off, it never calls the cluster. */
export interface InstallOptions {
  /**
   * Install the orchestrator's Helm chart and apply the node pools. The function becomes an administrator of the cluster.
   * @default false
   */
  readonly installChart?: boolean;
  /**
   * Install a Harness delegate, and create the cluster's Kubernetes and cost connectors.
   * @default false
   */
  readonly createConnectors?: boolean;
  /**
   * Create what the cluster lacks: its IAM OIDC provider or the Pod Identity agent, and metrics-server. A delete leaves them.
   * @default false
   */
  readonly prepareCluster?: boolean;
  /**
   * Take over a release of either chart that is already installed.
   * @default false
   */
  readonly adoptRelease?: boolean;
  /**
   * The exact version of the orchestrator's chart.
   * @default '0.5.0'
   */
  readonly chartVersion?: string;
  /**
   * The Helm repository of the orchestrator's chart.
   * @default - Harness's
   */
  readonly chartRepository?: string;
  /**
   * More values for the orchestrator's chart, merged over the construct's own. They go into the template, so they must hold no secret.
   * @default - none
   */
  readonly chartValues?: { [key: string]: unknown };
  /**
   * The exact version of the delegate's chart.
   * @default '1.0.32'
   */
  readonly delegateChartVersion?: string;
  /**
   * The Helm repository of the delegate's chart.
   * @default - Harness's
   */
  readonly delegateChartRepository?: string;
  /**
   * More values for the delegate's chart, merged over the construct's own. They must hold no secret.
   * @default - none
   */
  readonly delegateValues?: { [key: string]: unknown };
  /**
   * Where the function downloads Helm's release archive.
   * @default - Helm 4.1.4 from get.helm.sh
   */
  readonly helmUrl?: string;
  /**
   * The SHA-256 of the executable `linux-amd64/helm` inside that archive. No other executable is run.
   * @default - that of Helm 4.1.4
   */
  readonly helmSha256?: string;
}
