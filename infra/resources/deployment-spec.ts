import type { CfnResource } from 'aws-cdk-lib/core';
import type { NodePools } from '../../core/schema/node-pools';
import type { OptionKey, Options } from '../../core/schema/options';
import type { Savings } from '../../core/schema/savings';

/** One deployment, already validated. The construct, the config file and the template each make one. */
export interface DeploymentSpec {
  /** Any value may be a token. */
  readonly options: Options;
  readonly savings: Savings;
  readonly nodePools: NodePools;
  readonly tags?: Record<string, string>;
  /** Keep what a running cluster needs when the stack is deleted. */
  readonly retains?: boolean;
  /** Subnets and groups of this stack. Their ids are not among the options. */
  readonly nativeTargets?: CfnResource[];
  /** References that the preflight must wait for. */
  readonly after?: string[];
  readonly template?: {
    /** The options that are template parameters, and so may be blank at deploy time. */
    readonly parameters: ReadonlySet<OptionKey>;
    /** Comma-separated names of pools with default settings. */
    readonly nodePoolNames: string;
  };
}
