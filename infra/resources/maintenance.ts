import { CfnAlarm, type CfnAlarmProps } from 'aws-cdk-lib/aws-cloudwatch';
import { CfnRule } from 'aws-cdk-lib/aws-events';
import { type CfnFunction, CfnPermission } from 'aws-cdk-lib/aws-lambda';
import { CfnRotationSchedule } from 'aws-cdk-lib/aws-secretsmanager';
import { Aws } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { METRICS, METRIC_NAMESPACE } from '../../core/contract/names';
import { numberOf } from './handler-function';
import { type Inputs, choose, onlyIf } from './inputs';
import { type PreflightResource, derived } from './preflight';

const DAY_SECONDS = 86_400;

export function statusCommand(clusterName: string): string {
  return `npx --no harness-orchestrator status --cluster ${clusterName} --region ${Aws.REGION}`;
}

/** The daily run, its alarms, and rotation. Each can be switched off. */
export class Maintenance extends Construct {
  constructor(
    scope: Construct,
    private readonly inputs: Inputs,
    private readonly props: { preflight: PreflightResource; function: CfnFunction; tokenSecretArn: string },
  ) {
    super(scope, 'Upkeep');
    this.addDailyRun();
    this.addRotation();
    this.addAlarm('Expiry', 'The Harness token is close to expiry.', {
      metricName: METRICS.daysLeft,
      statistic: 'Minimum',
      comparisonOperator: 'LessThanOrEqualToThreshold',
      threshold: numberOf(derived('ExpiryAlarmDays', inputs.options, props.preflight)),
    });
    this.addAlarm('Drift', 'Something that Harness Cluster Orchestrator needs has changed.', {
      metricName: METRICS.drift,
      statistic: 'Maximum',
      comparisonOperator: 'GreaterThanThreshold',
      threshold: 0,
    });
    // This alarm waits two days, so that a run that is slightly late does not trigger it.
    this.addAlarm('Silence', "The daily run has not completed for two days; see the function's log.", {
      metricName: METRICS.heartbeat,
      statistic: 'Sum',
      comparisonOperator: 'LessThanThreshold',
      threshold: 1,
      evaluationPeriods: 2,
      treatMissingData: 'breaching',
    });
  }

  private addDailyRun(): void {
    const { inputs } = this;
    const functionName = this.props.function.attrArn;
    const runs = inputs.any(
      'RunsDaily',
      inputs.isOn('token_renewal'),
      inputs.isOn('monitoring'),
      inputs.isSet('token_rotation_days'),
    );
    const rule = onlyIf(
      runs,
      () =>
        new CfnRule(this, 'Daily', {
          scheduleExpression: 'rate(1 day)',
          targets: [{ id: 'Function', arn: functionName }],
        }),
    );
    const permission = {
      functionName,
      action: 'lambda:InvokeFunction',
      principal: 'events.amazonaws.com',
      sourceArn: rule?.attrArn,
    };
    onlyIf(runs, () => new CfnPermission(this, 'DailyPermission', permission));
  }

  private addRotation(): void {
    const rotates = this.inputs.isSet('token_rotation_days');
    const functionName = this.props.function.attrArn;
    onlyIf(rotates, () => {
      const permission = {
        functionName,
        action: 'lambda:InvokeFunction',
        principal: 'secretsmanager.amazonaws.com',
        sourceAccount: Aws.ACCOUNT_ID,
      };
      const schedule = new CfnRotationSchedule(this, 'Rotation', {
        secretId: this.props.tokenSecretArn,
        rotationLambdaArn: functionName,
        rotationRules: { automaticallyAfterDays: numberOf(this.inputs.text('token_rotation_days')) },
        // Otherwise every change to the schedule would rotate the token, and the one that the cluster holds would be
        // retired early.
        rotateImmediatelyOnUpdate: false,
      });
      schedule.node.addDependency(onlyIf(rotates, () => new CfnPermission(this, 'RotationPermission', permission))!);
      return schedule;
    });
  }

  private addAlarm(id: string, meaning: string, alarm: Partial<CfnAlarmProps>): void {
    const { inputs } = this;
    const cluster = inputs.options.cluster_name;
    const notifies = inputs.isSet('alarm_topic_arn');
    onlyIf(
      inputs.isOn('monitoring'),
      () =>
        new CfnAlarm(this, `${id}Alarm`, {
          alarmDescription: `${meaning} Run: ${statusCommand(cluster)}`,
          namespace: METRIC_NAMESPACE,
          dimensions: [{ name: 'ClusterName', value: cluster }],
          period: DAY_SECONDS,
          evaluationPeriods: 1,
          treatMissingData: 'ignore',
          alarmActions: notifies === false ? undefined : [choose(notifies, inputs.text('alarm_topic_arn'), undefined)!],
          ...alarm,
        }),
    );
  }
}
