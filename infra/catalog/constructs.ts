import { Token, type aws_iam as iam, type aws_servicecatalog as servicecatalog } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { refuseIfAny } from '../../core/errors';
import { propName, withConfigKeys } from '../key-names';
import type { ClusterOrchestratorLaunchRoleProps, ClusterOrchestratorProductProps } from './props';
import { addLaunchRole, publish } from './publish';
import { type CatalogSettings, readCatalog } from './settings';

const labelIn =
  (scope: Construct) =>
  (key: string): string =>
    `${scope.node.path}: ${propName(key).replace(/^fixed\b/, 'fixedSettings')}`;

function read(
  scope: Construct,
  { principals = [], principalArns = [], fixedSettings = {}, ...rest }: ClusterOrchestratorProductProps,
): CatalogSettings {
  const arns = [...principals.map(arnOf), ...principalArns];
  const { values, problems } = readCatalog(
    { ...withConfigKeys(rest), principal_arns: arns, fixed: withConfigKeys(fixedSettings) },
    { label: labelIn(scope), isDeferred: (value) => Token.isUnresolved(value) },
  );
  refuseIfAny(problems);
  return values;
}

function arnOf(identity: iam.IIdentity): string | undefined {
  const { roleArn, userArn, groupArn } = identity as Partial<
    Pick<iam.IRole, 'roleArn'> & Pick<iam.IUser, 'userArn'> & Pick<iam.IGroup, 'groupArn'>
  >;
  return roleArn ?? userArn ?? groupArn;
}

/** Publishes the stand-alone template as a Service Catalog product, with a launch role that can deploy only it. */
export class ClusterOrchestratorProduct extends Construct {
  /** The portfolio that holds the product. */
  readonly portfolio: servicecatalog.IPortfolio;
  /** The product. */
  readonly product: servicecatalog.IProduct;
  /** The launch role in this account. */
  readonly launchRole: iam.IRole;
  /** The name of the product version that this synth publishes. */
  readonly versionName: string;

  constructor(scope: Construct, id: string, props: ClusterOrchestratorProductProps) {
    super(scope, id);
    const published = publish(this, read(this, props), labelIn(this));
    this.portfolio = published.portfolio;
    this.product = published.product;
    this.launchRole = published.launchRole;
    this.versionName = published.versionName;
  }
}

/** The launch role alone, for an account that the portfolio is shared with. Give it the product's name and settings. */
export class ClusterOrchestratorLaunchRole extends Construct {
  /** The role. */
  readonly role: iam.IRole;

  constructor(scope: Construct, id: string, props: ClusterOrchestratorLaunchRoleProps = {}) {
    super(scope, id);
    const settings = read(this, {
      owner: 'unused',
      launchRoleName: props.launchRoleName,
      fixedSettings: props.fixedSettings,
    });
    this.role = addLaunchRole(this, settings.launch_role_name, settings.fixed);
  }
}
