import { CfnParameter, type Stack } from 'aws-cdk-lib/core';
import type { Field, Fields } from '../../core/schema/fields';
import { parameterName } from '../key-names';

const WORDS: Record<string, string> = {
  ami: 'AMI',
  amis: 'AMIs',
  api: 'API',
  arn: 'ARN',
  ccm: 'CCM',
  cpu: 'CPU',
  eks: 'EKS',
  https: 'HTTPS',
  iam: 'IAM',
  k8s: 'Kubernetes',
  kms: 'KMS',
  oidc: 'OIDC',
};

function labelOf(key: string): string {
  const label = key
    .split('_')
    .map((word) => WORDS[word] ?? word)
    .join(' ');
  return label[0]!.toUpperCase() + label.slice(1);
}

/** A stack's parameters, made from the same fields that read the config file, and grouped for the console. */
export class Parameters {
  private readonly groups: { Label: { default: string }; Parameters: string[] }[] = [];
  private readonly labels: Record<string, { default: string }> = {};

  constructor(private readonly stack: Stack) {
    stack.addMetadata('AWS::CloudFormation::Interface', { ParameterGroups: this.groups, ParameterLabels: this.labels });
  }

  /** Adds a parameter for each field, and returns the parameters' values as CDK tokens. */
  addGroup(title: string, fields: Fields): Record<string, string | string[]> {
    const entries = Object.entries(fields);
    if (entries.length > 0)
      this.groups.push({ Label: { default: title }, Parameters: entries.map(([key]) => parameterName(key)) });
    return Object.fromEntries(entries.map(([key, field]) => [key, this.add(key, field)]));
  }

  private add(key: string, field: Field): string | string[] {
    const name = parameterName(key);
    const isList = field.shape === 'list';
    const { choices, default: defaultValue, required } = field;
    const pattern = field.pattern ?? (isList ? choices?.join('|') : undefined);
    this.labels[name] = { default: labelOf(key) };
    const parameter = new CfnParameter(this.stack, name, {
      type: isList ? 'CommaDelimitedList' : 'String',
      description: field.description + (isList ? ' Separate them with commas.' : ''),
      default: required ? undefined : String(defaultValue ?? ''),
      allowedValues: choices && !isList ? [...(defaultValue === undefined ? [''] : []), ...choices] : undefined,
      allowedPattern: pattern && `^(${pattern})${required ? '' : '?'}$`,
      constraintDescription: pattern || choices ? `Use ${field.expected}.` : undefined,
    });
    return isList ? parameter.valueAsList : parameter.valueAsString;
  }
}
