import type { Options } from '../../core/schema/options';
import { arn, iamNamePattern } from '../resources/iam';

// Patterns that match what a launch of the product creates. They limit the launch role.

/** Service Catalog gives the stacks that it launches names that start with "SC-". */
export const STACK_NAMES = 'SC-*';
/**
 * CloudFormation generates a resource's name from the stack's name and the logical ID. Matching our logical IDs keeps
 * other products' resources out of the launch role's reach.
 */
export const GENERATED_NAMES = `${STACK_NAMES}-Orchestrator*`;

export function iamNames(fixed: Partial<Options>): string {
  return fixed.iam_name_prefix ? iamNamePattern(fixed.iam_name_prefix) : GENERATED_NAMES;
}

export function accessEntries(fixed: Partial<Options>): string[] {
  return [arn('eks', `access-entry/*/role/*/${iamNames(fixed)}/*`)];
}
