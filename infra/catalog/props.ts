import type { aws_iam as iam } from 'aws-cdk-lib';

/**
 * Settings that stop being parameters. They are written into the product's template, so a fixed value cannot be a CDK
 * token. Leave a value empty to lock the setting at its default.
 *
 * Fixing the key's secret also fixes the endpoint and the proxy, so that whoever launches the product cannot send
 * the key elsewhere.
 */
export interface FixedSettings {
  /** The name or ARN of the secret that holds the deploying key. */
  readonly harnessApiKeySecret?: string;
  /** The customer KMS key of that secret. */
  readonly harnessApiKeyKmsKeyArn?: string;
  /** The URL of the Harness API. */
  readonly harnessEndpoint?: string;
  /** The proxy for the Lambda function's calls. Leave it empty to allow no proxy. */
  readonly httpsProxy?: string;
  /** The Harness role of each cluster's token. */
  readonly harnessRole?: string;
  /** The Harness resource group that the role applies to. */
  readonly harnessResourceGroup?: string;
  /** ARNs of more policies for each node role. Leave it empty to allow none. */
  readonly nodeRolePolicies?: string[];
  /** The ARN of every role's permissions boundary. */
  readonly permissionsBoundary?: string;
  /** The prefix of IAM names. It is never a parameter, because the launch role's permissions depend on it. */
  readonly iamNamePrefix?: string;
  /** The path of IAM resources. It is never a parameter, because the launch role's permissions depend on it. */
  readonly iamPath?: string;
}

/** Properties of a `ClusterOrchestratorLaunchRole`. */
export interface ClusterOrchestratorLaunchRoleProps {
  /**
   * The role's name, which is the same in every account that launches the product.
   * @default 'HarnessClusterOrchestratorLaunch'
   */
  readonly launchRoleName?: string;
  /**
   * Settings that whoever launches the product cannot choose.
   * @default - none
   */
  readonly fixedSettings?: FixedSettings;
}

/** Properties of a `ClusterOrchestratorProduct`. */
export interface ClusterOrchestratorProductProps extends ClusterOrchestratorLaunchRoleProps {
  /** Who offers the portfolio and the product, as users see it. */
  readonly owner: string;
  /**
   * The portfolio's name.
   * @default 'Harness Cluster Orchestrator'
   */
  readonly portfolioName?: string;
  /**
   * The roles, users and groups of this account that may launch the product.
   * @default - none
   */
  readonly principals?: iam.IIdentity[];
  /**
   * More roles, users and groups that may launch the product, by ARN.
   * @default - none
   */
  readonly principalArns?: string[];
  /**
   * Accounts to share the portfolio with. Each needs a `ClusterOrchestratorLaunchRole`.
   * @default - none
   */
  readonly shareWithAccounts?: string[];
  /**
   * The folder with a snapshot of each version. Commit it: every version in it stays launchable.
   * @default 'product-snapshots'
   */
  readonly snapshotDirectory?: string;
  /**
   * Added to the package's version in the product version's name. Change it when `fixedSettings` changes.
   * @default - none
   */
  readonly revision?: string;
}
