import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnLogGroup } from 'aws-cdk-lib/aws-logs';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { CfnResource, Fn, Token } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { omitBy, pick } from 'es-toolkit';
import { significantOptions } from '../../core/contract/input-digests';
import {
  type AttributeOf,
  type Environment,
  type PropertiesOf,
  RESOURCES,
  type ResourceKind,
  optionKeysOf,
} from '../../core/contract/resources';
import { FUNCTION_DIRECTORY, functionCode } from '../package-files';
import { functionStatements } from './function-policy';
import { acknowledge, iamArn, newRole, policyDocument } from './iam';
import { type Inputs, choose } from './inputs';

/** Lambda's longest: a fleet on one key can spend minutes on Harness's rate limit. */
const TIMEOUT_SECONDS = 900;
/** Leaves Lambda time to retry a run that was killed early. */
const SERVICE_TIMEOUT_SECONDS = 1200;

/** Leaves out what is unset, so that an option that a later release adds changes no deployed resource. */
export function withoutBlanks(values: object): object {
  return omitBy(
    values as Record<string, unknown>,
    (value) => value === undefined || (Array.isArray(value) && value.length === 0),
  );
}

/** One of the function's custom resources, with typed attributes. */
export class Custom<K extends ResourceKind> extends CfnResource {
  attribute(name: AttributeOf<K>): string {
    return Token.asString(this.getAtt(name));
  }

  /** The options that the template passes to this resource. */
  get optionsProperty(): unknown {
    return this.cfnProperties.Options;
  }
}

/** The one function, with its role and log group. */
export class HandlerFunction extends Construct {
  readonly function: CfnFunction;

  constructor(
    scope: Construct,
    private readonly inputs: Inputs,
    props: { tokenSecretArn: string; isInline: boolean },
  ) {
    super(scope, 'Provider');
    const { options } = inputs;
    const logs = new CfnLogGroup(this, 'Logs', { retentionInDays: numberOf(inputs.text('log_retention_days')) });
    const isInVpc = inputs.isSet('function_subnet_ids');

    const [, role] = newRole(
      this,
      inputs,
      'function',
      'Sets up Harness Cluster Orchestrator',
      new ServicePrincipal('lambda.amazonaws.com'),
    );
    role.policies = [
      {
        policyName: 'Function',
        policyDocument: policyDocument(functionStatements(inputs, props.tokenSecretArn, logs.attrArn)),
      },
    ];
    acknowledge(
      role,
      'IAM5',
      'EC2 reads take no resource. Tag writes are limited by key. The other wildcards stand for names that AWS or the controller chooses later.',
    );
    if (isInVpc !== false) {
      role.managedPolicyArns = [
        choose(isInVpc, iamArn('policy/service-role/AWSLambdaVPCAccessExecutionRole', 'aws'), undefined)!,
      ];
      acknowledge(
        role,
        'IAM4',
        "Lambda manages the function's network interfaces with this policy when it runs in a VPC.",
      );
    }

    const variables: Environment = {
      CLUSTER_NAME: options.cluster_name,
      HARNESS_API_KEY_SECRET: options.harness_api_key_secret,
      HARNESS_ENDPOINT: options.harness_endpoint,
      PROXY_URL: options.https_proxy ?? '',
      PROXY_BYPASS: options.no_proxy.length > 0 ? Fn.join(',', options.no_proxy) : '',
    };
    const asset = props.isInline ? undefined : new Asset(this, 'Code', { path: FUNCTION_DIRECTORY });
    // A custom resource's ServiceToken cannot change, so neither may this logical id.
    this.function = new CfnFunction(this, 'Function', {
      description: 'Sets up and looks after Harness Cluster Orchestrator',
      runtime: 'nodejs24.x',
      architectures: ['arm64'],
      handler: 'index.handler',
      code: asset ? { s3Bucket: asset.s3BucketName, s3Key: asset.s3ObjectKey } : { zipFile: functionCode() },
      memorySize: 512,
      timeout: TIMEOUT_SECONDS,
      role: role.attrArn,
      environment: { variables },
      loggingConfig: { logFormat: 'JSON', logGroup: logs.ref },
    });
    acknowledge(
      this.function,
      'L1',
      'The runtime is pinned to the one that the bundle is built for, a Node LTS release.',
    );
    // Validators try a list parameter's blank default in spite of the condition, and call the result fatal.
    // Passing the list through a value that only exists at deploy time keeps them from evaluating it.
    const ids = (list: string[]): string[] =>
      typeof isInVpc === 'boolean'
        ? list
        : Fn.split(',', Fn.select(0, Fn.split('|', `${Fn.join(',', list)}|${logs.ref}`)));
    const placement = {
      SubnetIds: ids(options.function_subnet_ids),
      SecurityGroupIds: ids(options.function_security_group_ids),
    };
    if (isInVpc !== false) this.function.addPropertyOverride('VpcConfig', choose(isInVpc, placement, undefined));
  }

  resource<K extends ResourceKind>(id: string, kind: K, properties: PropertiesOf<K>): Custom<K> {
    const { options } = this.inputs;
    const given = significantOptions(pick(options, optionKeysOf(kind)));
    return new Custom(this.node.scope!, id, {
      type: RESOURCES[kind].type,
      properties: {
        ServiceToken: this.function.attrArn,
        ServiceTimeout: SERVICE_TIMEOUT_SECONDS,
        Format: RESOURCES[kind].format,
        Options: withoutBlanks(given),
        ...properties,
      },
    });
  }
}

export function numberOf(text: string): number {
  return Token.isUnresolved(text) ? Token.asNumber(Token.asAny(text)) : Number(text);
}
