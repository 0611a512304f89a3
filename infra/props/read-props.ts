import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import {
  CfnResource,
  Duration,
  Fn,
  RemovalPolicy,
  SizeRoundingBehavior,
  Stack,
  Token,
  Tokenization,
} from 'aws-cdk-lib/core';
import type { Construct, IConstruct } from 'constructs';
import { mapValues, pickBy } from 'es-toolkit';
import { quote, refuseIfAny } from '../../core/errors';
import { readNodePools } from '../../core/schema/node-pools';
import { OPTIONS, type OptionKey, readOptions } from '../../core/schema/options';
import { readSavings } from '../../core/schema/savings';
import { propName, withConfigKeys } from '../key-names';
import type { DeploymentSpec } from '../resources/deployment-spec';
import type { NodePool } from './node-pool';
import type { ClusterOrchestratorProps } from './orchestrator';
import type { SavingsSettings } from './savings';

const isDeferred = (value: unknown): boolean => Token.isUnresolved(value);

/** Turns props into the config file's keys, so that one schema reads both. Errors name the prop. */
export function readProps(scope: Construct, props: ClusterOrchestratorProps): DeploymentSpec {
  const stack = Stack.of(scope);
  const clusterName = props.clusterName ?? props.cluster?.clusterRef.clusterName;
  const retains = (props.removalPolicy ?? RemovalPolicy.DESTROY) !== RemovalPolicy.DESTROY;

  // A native tag needs its key at synth. It would also go with this construct when the rest is retained,
  // and a rollback would remove it although it was there before an adoption.
  const mayBeNative = (props.nativeTags ?? true) && !isDeferred(clusterName) && !retains && !props.adoptOrchestratorId;
  const nativeTargets = new Set<CfnResource>();
  const idsToTag = <T extends IConstruct>(
    items: T[] = [],
    idOf: (item: T) => string,
    more: string[] = [],
  ): string[] => {
    const ids = items.flatMap((item) => {
      const resource = item.node.defaultChild;
      const isNative = mayBeNative && CfnResource.isCfnResource(resource) && Stack.of(resource) === stack;
      if (isNative) nativeTargets.add(resource);
      return isNative ? [] : [idOf(item)];
    });
    if (!isDeferred(more)) return [...ids, ...more];
    return ids.length > 0 ? Fn.split(',', `${ids.join()},${Fn.join(',', more)}`) : more;
  };
  const problems: string[] = [];
  const days = (prop: 'tokenLifetime' | 'tokenRotation'): [string, number | undefined] => {
    const duration = props[prop];
    if (!duration?.isUnresolved() || duration.unitLabel() === 'days')
      return [prop, duration?.toDays({ integral: false })];
    problems.push(`${prop}: a token cannot be converted from ${duration.unitLabel()}. Use Duration.days().`);
    return [prop, undefined];
  };

  const converted: Partial<Record<OptionKey, [prop: string, value: unknown]>> = {
    cluster_name: ['cluster or clusterName', clusterName],
    harness_api_key_secret: [
      'harnessApiKeySecret',
      props.harnessApiKeySecret && secretId(stack, props.harnessApiKeySecret),
    ],
    harness_api_key_kms_key_arn: [
      'harnessApiKeySecret.encryptionKey',
      props.harnessApiKeySecret?.encryptionKey?.keyArn,
    ],
    cluster_oidc_arn: ['oidcProvider', props.oidcProvider?.oidcProviderRef.oidcProviderArn],
    cluster_subnet_ids: ['subnetIds', idsToTag(props.subnets, (subnet) => subnet.subnetId, props.subnetIds)],
    cluster_security_group_ids: [
      'securityGroupIds',
      idsToTag(props.securityGroups, (group) => group.securityGroupId, props.securityGroupIds),
    ],
    cluster_amis: ['amiIds', props.amiIds],
    node_role_policies: ['nodeRolePolicies', props.nodeRolePolicies?.map((policy) => policy.managedPolicyArn)],
    existing_node_role_arn: ['existingNodeRole', props.existingNodeRole?.roleArn],
    node_kms_key_arn: ['nodeKmsKey', props.nodeKmsKey?.keyArn],
    permissions_boundary: ['permissionsBoundary', props.permissionsBoundary?.managedPolicyArn],
    token_lifetime_days: days('tokenLifetime'),
    token_rotation_days: days('tokenRotation'),
    token_kms_key_arn: ['tokenKmsKey', props.tokenKmsKey?.keyArn],
    alarm_topic_arn: ['alarmTopic', props.alarmTopic?.topicArn],
    log_retention_days: ['logRetention', props.logRetention],
    function_subnet_ids: ['functionSubnets', props.functionSubnets?.map((subnet) => subnet.subnetId)],
    function_security_group_ids: [
      'functionSecurityGroups',
      props.functionSecurityGroups?.map((group) => group.securityGroupId),
    ],
  };
  const given = {
    ...pickBy(toKeys(props), (_, key) => key in OPTIONS),
    ...mapValues(converted, (entry) => entry?.[1]),
  };
  const options = readOptions(given, { isDeferred, label: (key) => converted[key as OptionKey]?.[0] ?? propName(key) });
  const savings = readSavings(savingsKeys(props.savings ?? {}), {
    isDeferred,
    label: (key) => `savings.${propName(key)}`,
  });
  const pools = readNodePools(props.nodePools?.map(poolKeys), { isDeferred, label: propName });

  const poolLabel = (label: string): string => propName(label.replace(/\.kms_key_arn$/, '.kms_key'));
  problems.push(
    ...options.problems,
    ...savings.problems,
    ...pools.problems.map((problem) => problem.replace(/^[^:]+/, poolLabel)),
  );
  const named = props.cluster?.clusterRef.clusterName ?? clusterName;
  if (named !== clusterName && !isDeferred(named) && !isDeferred(clusterName))
    problems.push(`cluster, clusterName: they name ${quote(named)} and ${quote(clusterName)}. Keep one.`);
  if (props.savings?.nodesNeverExpire && props.savings.nodeExpiry)
    problems.push('savings.nodeExpiry, savings.nodesNeverExpire: both are set. Keep one.');
  if (props.removalPolicy === RemovalPolicy.SNAPSHOT)
    problems.push('removalPolicy: nothing here takes a snapshot. Use DESTROY or RETAIN.');
  refuseIfAny(problems);
  return {
    options: options.values,
    savings: savings.values,
    nodePools: pools.values,
    tags: props.tags,
    retains,
    nativeTargets: [...nativeTargets],
    // By reference: depending on the whole cluster construct would make a cycle with manifests added to it.
    after: props.cluster && props.clusterName ? [props.cluster.clusterRef.clusterName] : undefined,
  };
}

/** A partial ARN is ambiguous for some names, so a secret of this account and region goes by its name. */
function secretId(stack: Stack, secret: ISecret): string {
  const isHere = secret.env.account === stack.account && secret.env.region === stack.region;
  // Not `secretName`, which takes the end of a name like "harness-apikey" for an ARN's suffix and drops it.
  return secret.secretFullArn ?? (isHere ? secret.secretArn.split(':secret:').at(-1)! : secret.secretArn);
}

function toKeys(props: object): Record<string, unknown> {
  const plain = mapValues(props as Record<string, unknown>, (value) =>
    value instanceof Duration ? value.formatTokenToNumber() : value,
  );
  return withConfigKeys(plain);
}

function savingsKeys({ nodesNeverExpire, disruptionBudgets, ...savings }: SavingsSettings): object {
  return {
    ...toKeys(savings),
    disruption_budgets: disruptionBudgets?.map(toKeys),
    ...(nodesNeverExpire && { node_expiry: 'Never' }),
  };
}

function poolKeys({ kmsKey, memoryLimit, diskSize, ...pool }: NodePool): object {
  const rounding = { rounding: SizeRoundingBehavior.NONE };
  return {
    ...toKeys(pool),
    kms_key_arn: kmsKey?.keyArn,
    memory_limit: memoryLimit && `${Tokenization.stringifyNumber(memoryLimit.toGibibytes(rounding))}Gi`,
    disk_size: diskSize?.toGibibytes(rounding),
  };
}
