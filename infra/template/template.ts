import { Aws, CfnCondition, CfnOutput, Fn, type Stack, Validations } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { omit } from 'es-toolkit';
import { type Fields, flag, list, withDefault } from '../../core/schema/fields';
import { MAX_POOLS, POOL_NAME } from '../../core/schema/node-pools';
import { NAMED_CONNECTOR, OPTION_GROUPS, type OptionKey, type Options } from '../../core/schema/options';
import { SAVINGS, type Savings } from '../../core/schema/savings';
import { type Resources, createResources } from '../resources/create-resources';
import { type OutputValues, addOutputs } from '../resources/outputs';
import { Parameters } from './parameters';

export const TEMPLATE_FIELDS = {
  node_pools: list(
    'Node pools with default settings. InstallChart applies them, and the manifests command prints them.',
    POOL_NAME,
    'lower-case pool names',
    MAX_POOLS,
  ),
  export_outputs: withDefault(
    false,
    flag("Export the roles, profile, id and secret, under the stack's name as a prefix."),
  ),
};

/** The AMI list is not exported. An export cannot be empty, and it cannot change while another stack imports it. */
export const EXPORTED: readonly (keyof OutputValues)[] = [
  'EksClusterControllerRoleArn',
  'EksClusterNodeRoleArn',
  'EksClusterDefaultInstanceProfile',
  'HarnessClusterOrchestratorId',
  'HarnessCcmTokenSecretArn',
];

const FALSE_POSITIVES = {
  W1001: 'The node role is referred to only in the branch of an Fn::If on its own condition.',
  W1030: 'A blank default is used only in the branch of an Fn::If that a blank value does not take.',
  W2509: "HarnessApiKeySecret is a secret's name. Its pattern refuses a key.",
};

/** Fills a stack with one deployment whose options are parameters, except those in `fixed`. It needs no assets. */
export function fillTemplate(stack: Stack, fixed: Partial<Options> = {}): Resources {
  stack.templateOptions.description =
    'What Harness Cluster Orchestrator needs on one EKS cluster. Not a Harness product.';
  const parameters = new Parameters(stack);
  const parameterValues = {};
  const needsConnector = fixed.create_connectors === false;
  const groups = { ...OPTION_GROUPS, Required: { ...OPTION_GROUPS.Required, ...(needsConnector && NAMED_CONNECTOR) } };
  for (const [title, fields] of Object.entries<Fields>(groups)) {
    Object.assign(parameterValues, parameters.addGroup(title, omit(fields, Object.keys(fixed))));
  }
  const savings = parameters.addGroup('Savings settings (blank leaves one as it is in Harness)', SAVINGS);
  const extras = parameters.addGroup('Node pools and exports', TEMPLATE_FIELDS);

  // Booleans and numbers are string tokens here, despite their types. The resources read them through `Inputs`, which
  // handles that.
  const resources = createResources(new Construct(stack, 'Orchestrator'), {
    options: { ...parameterValues, ...fixed } as Options,
    savings: savings as unknown as Savings,
    nodePools: {},
    template: {
      parameters: new Set(Object.keys(parameterValues) as OptionKey[]),
      nodePoolNames: Fn.join(',', extras.node_pools as string[]),
    },
  });
  const { outputs } = resources;
  addOutputs(stack, outputs);
  for (const [rule, reason] of Object.entries(FALSE_POSITIVES)) {
    Validations.of(stack).acknowledge({ id: `CloudFormation-Validate::${rule}`, reason });
  }

  const condition = new CfnCondition(stack, 'Exports', {
    expression: Fn.conditionEquals(extras.export_outputs, 'true'),
  });
  for (const name of EXPORTED) {
    new CfnOutput(stack, `Exported${name}`, {
      value: outputs[name],
      condition,
      exportName: `${Aws.STACK_NAME}-${name}`,
    });
  }
  return resources;
}
