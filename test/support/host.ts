import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Tags, parse } from 'yaml';
import { DEFAULT_HARNESS_ENDPOINT } from '../../core/schema/options';
import { HOME, arnIn } from '../stand-ins/aws/aws';
import type { StackOptions } from '../stand-ins/stack/stack';
import type { World } from '../stand-ins/world';
import { ROOT } from './native';

export const CLUSTER_GROUP = 'sg-c1c1c1c1';
const ISSUER = `oidc.eks.${HOME.region}.amazonaws.com/id/HOST`;
export const OIDC_ARN = arnIn(HOME, 'iam', `oidc-provider/${ISSUER}`);

/**
 * Fakes a host stack's resources, except its subnets and security groups. The cluster and its OIDC provider appear in
 * the AWS stand-in only when the runner reaches them, so a preflight that does not wait for them fails.
 */
export function hostResources({ aws }: World): StackOptions['outside'] {
  return (id, type, properties) => {
    if (id.startsWith('Orchestrator') || /^AWS::EC2::(Subnet|SecurityGroup)$/.test(type)) return undefined;
    let [ref, known] = [id, {}];
    if (['AWS::EKS::Cluster', 'Custom::AWSCDK-EKS-Cluster'].includes(type)) {
      const { Name, AccessConfig, Config } = properties;
      ref = Name ?? Config?.name ?? 'generated';
      const mode = AccessConfig?.AuthenticationMode ?? Config?.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
      void aws.addCluster(ref, { mode, oidcArn: OIDC_ARN, hasProvider: false, groupId: CLUSTER_GROUP });
      void aws.addResources([CLUSTER_GROUP]);
      known = { ClusterSecurityGroupId: CLUSTER_GROUP, OpenIdConnectIssuerUrl: `https://${ISSUER}` };
    }
    if (['AWS::IAM::OIDCProvider', 'Custom::AWSCDKOpenIdConnectProvider'].includes(type)) {
      aws.iamOf().oidcProviders[OIDC_ARN] = properties.ClientIdList ?? properties.ClientIDList;
      [ref, known] = [OIDC_ARN, { Arn: OIDC_ARN }];
    }
    const attributes = new Proxy(known, {
      get: (_, name: string) => known[name] ?? arnIn(HOME, 'host', `${id}/${name}`),
    });
    return { ref, attributes };
  };
}

/** Returns the template with the default Harness endpoint, which the examples use, replaced by the stand-in's URL. */
export function redirected(template: object, { urls }: World) {
  const text = JSON.stringify(template);
  return JSON.parse(text.replaceAll(JSON.stringify(DEFAULT_HARNESS_ENDPOINT), JSON.stringify(urls.harness)));
}

const SHORT_FORMS: Tags = ['Ref', 'Fn::GetAtt', 'Fn::GetAZs', 'Fn::Join', 'Fn::Select', 'Fn::Sub'].flatMap((name) => {
  const tag = `!${name.replace('Fn::', '')}`;
  return [
    { tag, resolve: (text) => ({ [name]: text }) },
    { tag, collection: 'seq' as const, resolve: (items) => ({ [name]: items.toJSON() }) },
  ];
});

/** Parses one of the YAML templates in examples/cloudformation. */
export function exampleTemplate(file: string) {
  return parse(readFileSync(join(ROOT, 'examples', 'cloudformation', file), 'utf8'), { customTags: SHORT_FORMS });
}
