import { CfnParameter } from 'aws-cdk-lib/aws-ssm';
import { Fn, Stack } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { nodePoolParameterName, recordParameterName } from '../../core/contract/names';
import type { DeploymentRecord } from '../../core/contract/record';
import type { NodePools } from '../../core/schema/node-pools';

/** The SSM parameters by which the daily run and the command line find a deployment from its cluster's name. */
export class Records extends Construct {
  constructor(scope: Construct, record: { [Key in keyof DeploymentRecord]: string }, pools: NodePools) {
    super(scope, 'Record');
    const stack = Stack.of(this);
    const store = (id: string, name: string, value: string): CfnParameter =>
      // Intelligent-Tiering is free up to 4 KB, and moves a parameter to the paid tier only when it is larger.
      new CfnParameter(this, id, {
        name,
        value,
        type: 'String',
        tier: 'Intelligent-Tiering',
        description: 'Managed by CloudFormation; do not edit.',
      });

    store('Deployment', recordParameterName(record.clusterName), stack.toJsonString(record));
    for (const [name, pool] of Object.entries(pools)) {
      // The pool is stored as Base64, because SSM refuses a value that contains "{{", as user data may.
      store(`Pool-${name}`, nodePoolParameterName(record.clusterName, name), Fn.base64(stack.toJsonString(pool)));
    }
  }
}
