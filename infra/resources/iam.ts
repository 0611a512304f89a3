import { type CfnRole, type IPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Aws, Fn, Stack, Token, Validations } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { iamNameSuffix } from '../../core/contract/names';
import { type Inputs, choose } from './inputs';

export type Statement = Record<string, unknown>;

export function allow(Sid: string, Action: string[], Resource: string[], Condition?: object): Statement {
  return { Sid, Effect: 'Allow', Action, Resource, ...(Condition && { Condition }) };
}

export function policyDocument(Statement: (Statement | undefined)[]): object {
  return { Version: '2012-10-17', Statement: Statement.filter((statement) => statement !== undefined) };
}

/** A template cannot compute a map's key, so a document with a deploy-time key has to be built as JSON text. */
export function withKeysFrom(scope: Construct, keyPart: string, document: object): object {
  return Token.isUnresolved(keyPart) ? Token.asAny(Stack.of(scope).toJsonString(document)) : document;
}

export function arn(service: string, resource: string, { region = Aws.REGION, account = Aws.ACCOUNT_ID } = {}): string {
  return `arn:${Aws.PARTITION}:${service}:${region}:${account}:${resource}`;
}

export function iamArn(resource: string, account?: string): string {
  return arn('iam', resource, { region: '', account });
}

/**
 * IAM names are unique across regions, so one with a prefix ends in part of the stack's id. The path is in the
 * digest because a new path replaces the resource, and that needs a new name.
 */
export function iamName(scope: Construct, inputs: Inputs, kind: string): string | undefined {
  const path = inputs.options.iam_path;
  const placeInStack = scope.node.path.slice(Stack.of(scope).node.path.length);
  const stackPart = Fn.select(0, Fn.split('-', Fn.select(2, Fn.split('/', Aws.STACK_ID))));
  const name = `${inputs.text('iam_name_prefix')}-${kind}-${stackPart}${iamNameSuffix(placeInStack, Token.isUnresolved(path) ? '' : path)}`;
  return choose(inputs.isSet('iam_name_prefix'), name, undefined);
}

/** Matches what `iamName` gives, and not just any name with the prefix. */
export function iamNamePattern(prefix: string): string {
  return `${prefix}-*-${'?'.repeat(14)}`;
}

export function iamPath(inputs: Inputs): string | undefined {
  return inputs.options.iam_path === '/' ? undefined : inputs.text('iam_path');
}

/** A role with the deployment's name prefix, path and boundary. */
export function newRole(
  scope: Construct,
  inputs: Inputs,
  kind: string,
  description: string,
  assumedBy: IPrincipal,
): [Role, CfnRole] {
  const role = new Role(scope, 'Role', { assumedBy, description, path: iamPath(inputs) });
  const resource = role.node.defaultChild as CfnRole;
  resource.roleName = iamName(scope, inputs, kind);
  resource.permissionsBoundary = inputs.optional('permissions_boundary');
  return [role, resource];
}

/** Acknowledges a cdk-nag finding on one resource, so that users inherit none and their own are still reported. */
export function acknowledge(resource: Construct, rule: string, reason: string): void {
  Validations.of(resource).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
