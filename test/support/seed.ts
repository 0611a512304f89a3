import { usesCluster } from '../../core/schema/installer-options';
import { type Options, listedIds } from '../../core/schema/options';
import type { ClusterConfig } from '../../infra/config/cluster';
import { HOME, type Place, placeOfArn } from '../stand-ins/aws/aws';
import { CHARTS, DELEGATE_CHART, ORCHESTRATOR_CHART } from '../stand-ins/helm/charts';
import type { World } from '../stand-ins/world';

/** Returns the account and region to deploy a config to: its own, or else its OIDC provider's, or else the default. */
export function placeOf({ stack, spec: { options } }: ClusterConfig): Place {
  const [, account, region] =
    /::(\d{12}):oidc-provider\/oidc\.eks\.([a-z0-9-]+)\./.exec(options.cluster_oidc_arn ?? '') ?? [];
  return { account: stack.account ?? account ?? HOME.account, region: stack.region ?? region ?? HOME.region };
}

/** Gives the cluster an API server, and publishes a stand-in chart under each version that the config asks for. */
async function seedInstall({ aws, kubernetes }: World, options: Options, place: Place) {
  if (!aws.at(place).kubernetes?.[`:${options.cluster_name}`]) await kubernetes.attach(options.cluster_name, place);
  const wanted = { [ORCHESTRATOR_CHART]: options.chart_version, [DELEGATE_CHART]: options.delegate_chart_version };
  for (const [name, version] of Object.entries(wanted)) {
    const published = CHARTS.filter((chart) => chart.name === name);
    if (!published.some((chart) => chart.version === version)) CHARTS.push({ ...published[0], version });
  }
}

/**
 * Creates in the stand-ins everything that a config refers to: the cluster, the EC2 resources, the connector, the API
 * key's secret, and any orchestrator to adopt.
 */
export async function seed(world: World, { options }: ClusterConfig['spec'], place: Place) {
  const { aws, harness } = world;
  if (!aws.at(place).clusters[`:${options.cluster_name}`]) {
    const serial = String(++aws.state.serial).padStart(7, '0');
    const network = { subnetIds: [`subnet-a${serial}`, `subnet-b${serial}`], groupId: `sg-c${serial}` };
    await aws.addResources([...network.subnetIds, network.groupId], place);
    const version = options.kubernetes_version ?? (options.ami_type?.startsWith('AL2_') ? '1.32' : undefined);
    await aws.addCluster(
      options.cluster_name,
      {
        ...network,
        endpoint: options.cluster_endpoint,
        oidcArn: options.cluster_oidc_arn,
        version,
        hasProvider: !options.prepare_cluster,
      },
      place,
    );
  }
  await aws.addResources(listedIds(options), place);
  if (usesCluster(options)) await seedInstall(world, options, place);
  if (!options.create_connectors) harness.addConnector(options.ccm_k8s_connector_id);

  const given = options.harness_api_key_secret;
  const home = given.startsWith('arn:') ? placeOfArn(given) : place;
  const [, name, suffix] = given.startsWith('arn:') ? /:secret:(.+?)(?:-(\w{6}))?$/.exec(given)! : [given, given];
  if (!Object.values<any>(aws.at(home).secrets).some((secret) => secret.name === name)) {
    await aws.putSecret(
      await aws.createSecret(name, { suffix, kmsKey: options.harness_api_key_kms_key_arn }, home),
      harness.addKey(),
    );
  }

  const id = options.adopt_orchestrator_id;
  if (id && !harness.state.orchestrators.some((one) => one.id === id)) {
    const user_config = { cluster_endpoint: aws.at(place).clusters[`:${options.cluster_name}`].endpoint };
    harness.addOrchestrator({
      id,
      name: options.orchestrator_name ?? options.cluster_name.slice(0, 40),
      k8s_connector_id: options.ccm_k8s_connector_id,
      user_config,
    });
  }
}
