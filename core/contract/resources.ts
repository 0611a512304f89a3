import type { DERIVED } from '../schema/derived';
import { OPTIONS, type OptionKey } from '../schema/options';

/** What a template sends to one custom resource, and what it gets back. */
interface Descriptor<Properties, Attribute extends string> {
  readonly type: `Custom::${string}`;
  /**
   * Sent as the property `Format`. CloudFormation runs a resource only when a property changes, so a release that
   * adds an attribute must raise the format, or deployed stacks would never get the attribute.
   */
  readonly format: string;
  /** The options that are sent in the property `Options`. A change to any other option does not run the resource. */
  readonly options: readonly OptionKey[] | 'all';
  /** Never set. It only carries the types of the other properties and of the attributes, none of which is secret. */
  readonly types?: { readonly properties: Properties; readonly attribute: Attribute };
}

function resource<Properties, Attribute extends string = never>() {
  return <const D extends Descriptor<Properties, Attribute>>(descriptor: D): D & Descriptor<Properties, Attribute> =>
    descriptor;
}

interface InHarness {
  TokenSecretArn: string;
  HarnessAccountId: string;
}

/** The custom resources. A deployed stack keeps sending the properties that it was deployed with, so only add. */
export const RESOURCES = {
  preflight: resource<
    // `After` holds references whose only purpose is to make the preflight wait.
    { TokenSecretArn: string; Savings?: unknown; After?: string[] },
    | 'HarnessAccountId'
    | 'ConnectorId'
    | 'OrchestratorName'
    | 'ClusterEndpoint'
    | 'OidcProviderArn'
    | 'OidcIssuer'
    | 'PinnedAmi'
    | 'PinnedAmiVersion'
    | keyof typeof DERIVED
  >()({ type: 'Custom::HarnessClusterFacts', format: '1', options: 'all' }),

  tags: resource<
    { TokenSecretArn: string; PinnedAmi: string; NativeIds: string[] },
    'TaggedIds' | 'MarkedCount' | 'Amis'
  >()({
    type: 'Custom::HarnessEc2Tags',
    format: '1',
    options: [
      'cluster_name',
      'cluster_subnet_ids',
      'cluster_security_group_ids',
      'cluster_amis',
      'tag_cluster_network',
      'own_adopted',
      'repair',
    ],
  }),

  // `Targets` holds logical IDs and not references, because this resource must not wait for the ones that it names.
  tagKeeper: resource<{ Targets: string[] }>()({
    type: 'Custom::HarnessTagKeeper',
    format: '1',
    options: ['cluster_name'],
  }),

  spotRole: resource<object>()({ type: 'Custom::HarnessSpotRole', format: '1', options: ['repair'] }),

  profileCleanup: resource<{ NodeRoleName: string; InstanceProfile: string }>()({
    type: 'Custom::HarnessProfileCleanup',
    format: '1',
    options: ['cluster_name'],
  }),

  credential: resource<InHarness, 'TokenSecretArn'>()({
    type: 'Custom::HarnessCredential',
    format: '1',
    options: ['cluster_name', 'harness_role', 'harness_resource_group', 'token_lifetime_days', 'repair'],
  }),

  orchestrator: resource<
    InHarness & { Name: string; ConnectorId: string; ClusterEndpoint: string; Savings?: unknown },
    'OrchestratorId' | 'DeclaredSavings'
  >()({
    type: 'Custom::HarnessOrchestrator',
    format: '1',
    options: ['cluster_name', 'adopt_orchestrator_id', 'own_adopted', 'repair'],
  }),

  // `NodeRoleName` is blank for an existing node role, because its other nodes are not the controller's.
  guard: resource<{ NodeRoleName: string; InstanceProfileArn: string; After: string[] }>()({
    type: 'Custom::HarnessTeardownGuard',
    format: '1',
    options: ['cluster_name'],
  }),
};

export type ResourceKind = keyof typeof RESOURCES;
type TypesOf<K extends ResourceKind> = NonNullable<(typeof RESOURCES)[K]['types']>;
export type PropertiesOf<K extends ResourceKind> = TypesOf<K>['properties'];
export type AttributeOf<K extends ResourceKind> = TypesOf<K>['attribute'];
export type OptionKeyOf<K extends ResourceKind> = K extends unknown
  ? (typeof RESOURCES)[K]['options'] extends 'all'
    ? OptionKey
    : Extract<(typeof RESOURCES)[K]['options'][number], OptionKey>
  : never;

export function optionKeysOf<K extends ResourceKind>(kind: K): readonly OptionKeyOf<K>[] {
  const options: readonly string[] | 'all' = RESOURCES[kind].options;
  return (options === 'all' ? Object.keys(OPTIONS) : options) as readonly OptionKeyOf<K>[];
}

/** The function's environment. The API key's secret and destination come from here, never from an event. */
export type Environment = {
  CLUSTER_NAME: string;
  HARNESS_API_KEY_SECRET: string;
  HARNESS_ENDPOINT: string;
  PROXY_URL: string;
  PROXY_BYPASS: string;
};
