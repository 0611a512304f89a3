import { pick } from 'es-toolkit';
import { nativeRequire } from '../../support/native';
import type { Request } from '../server';
import type { Place } from './aws';

const CLIENTS = { ec2: 'EC2', eks: 'EKS', iam: 'IAM', 'secrets-manager': 'SecretsManager' };
const ACCOUNT_HEADER = 'x-moto-account-id';

/** A client for a moto server. Moto generates its own resource IDs, so this translates to and from the tests' IDs. */
export class Moto {
  private pairs: [ours: string, theirs: string][] = [];
  /** The resources already copied into moto, keyed by account, region and name. */
  private readonly copies = new Map<string, Promise<any>>();

  constructor(private readonly url: string) {}

  async reset() {
    // Moto does not know the name that AWS gives the Spot role.
    this.pairs = [['AWSServiceRoleForEC2Spot', 'AWSServiceRoleForspot']];
    this.copies.clear();
    await (await fetch(`${this.url}/moto-api/reset`, { method: 'POST' })).text();
  }

  pair(ours, theirs) {
    this.pairs.push([ours, theirs]);
  }

  async call({ account, region }: Place, service: keyof typeof CLIENTS, action, input) {
    const sdk = nativeRequire(`@aws-sdk/client-${service}`);
    const client = new sdk[`${CLIENTS[service]}Client`]({ endpoint: this.url, region, maxAttempts: 1 });
    const inAccount = (next) => (call) => {
      call.request.headers[ACCOUNT_HEADER] = account;
      return next(call);
    };
    client.middlewareStack.add(inAccount, { step: 'build' });
    const command = new sdk[`${action}Command`](JSON.parse(this.toTheirs(JSON.stringify(input))));
    return JSON.parse(this.toOurs(JSON.stringify(await client.send(command).finally(() => client.destroy()))));
  }

  /** Forwards a request from the product's SDK to moto, changing only the resource IDs and the account. */
  async forward({ account }: Place, { method, url, headers, body }: Request) {
    const response = await fetch(this.url + url.pathname + url.search, {
      method,
      headers: {
        ...(pick(headers, ['authorization', 'content-type', 'x-amz-target']) as object),
        [ACCOUNT_HEADER]: account,
      },
      body: this.toTheirs(body) || undefined,
    });
    const kept = [...response.headers].filter(([name]) => /^(content-type|x-amzn-)/.test(name));
    return { status: response.status, body: this.toOurs(await response.text()), headers: Object.fromEntries(kept) };
  }

  // Tests and the stack runner write directly to the stand-in's state. The mirror methods copy anything new there into
  // moto, and run before a call is forwarded.

  async mirrorEc2(place: Place, tagsById: Record<string, object>) {
    const ec2 = (action, input) => this.call(place, 'ec2', action, input);
    const VpcId = await this.once(
      place,
      'vpc',
      async () => (await ec2('CreateVpc', { CidrBlock: '10.0.0.0/16' })).Vpc.VpcId,
    );
    const makers = {
      subnet: async (serial) =>
        (await ec2('CreateSubnet', { VpcId, CidrBlock: `10.0.${serial >> 4}.${(serial % 16) * 16}/28` })).Subnet
          .SubnetId,
      sg: async (serial) =>
        (await ec2('CreateSecurityGroup', { VpcId, GroupName: `g${serial}`, Description: 'g' })).GroupId,
      ami: async (serial) => (await ec2('RegisterImage', { Name: `image${serial}` })).ImageId,
    };
    for (const [id, tags] of Object.entries(tagsById)) {
      await this.once(place, id, async () => {
        this.pair(id, await makers[id.split('-')[0]](this.copies.size));
        const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
        if (Tags.length > 0) await ec2('CreateTags', { Resources: [id], Tags });
      });
    }
  }

  async mirrorClusters(place: Place, clusters: Record<string, any>) {
    for (const { name, version, resourcesVpcConfig } of Object.values(clusters)) {
      await this.once(place, `cluster/${name}`, async () => {
        const roleArn = `arn:aws:iam::${place.account}:role/cluster`;
        await this.call(place, 'eks', 'CreateCluster', {
          name,
          version,
          roleArn,
          resourcesVpcConfig,
        });
      });
    }
  }

  async mirrorIam({ account, region }: Place, { oidcProviders, roles, profiles }) {
    const iam = (action, input) => this.call({ account, region }, 'iam', action, input);
    const once = (name, make) => this.once({ account, region: 'global' }, name, make);
    for (const [arn, ClientIDList] of Object.entries(oidcProviders)) {
      const Url = `https://${arn.split(':oidc-provider/')[1]}`;
      await once(arn, () =>
        iam('CreateOpenIDConnectProvider', { Url, ClientIDList, ThumbprintList: ['0'.repeat(40)] }),
      );
    }
    // A role with no trust policy is the Spot role, which the product itself made in moto.
    for (const [RoleName, { arn, trust }] of Object.entries<any>(roles))
      if (trust)
        await once(arn, () => iam('CreateRole', { RoleName, AssumeRolePolicyDocument: JSON.stringify(trust) }));
    for (const { InstanceProfileName, Roles } of (await iam('ListInstanceProfiles', {})).InstanceProfiles ?? []) {
      if (profiles[InstanceProfileName]) continue;
      for (const { RoleName } of Roles) await iam('RemoveRoleFromInstanceProfile', { InstanceProfileName, RoleName });
      await iam('DeleteInstanceProfile', { InstanceProfileName });
    }
    for (const [InstanceProfileName, { arn, role, tags = {} }] of Object.entries<any>(profiles)) {
      await once(arn, async () => {
        const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
        await iam('CreateInstanceProfile', { InstanceProfileName, Tags });
        if (roles[role]?.trust) await iam('AddRoleToInstanceProfile', { InstanceProfileName, RoleName: role });
      });
    }
  }

  private once({ account, region }: Place, name, make: () => Promise<any>) {
    const key = `${account}/${region}/${name}`;
    if (!this.copies.has(key)) this.copies.set(key, make());
    return this.copies.get(key)!;
  }

  private toTheirs(text: string) {
    return this.pairs.reduce((rest, [ours, theirs]) => rest.replaceAll(ours, theirs), text);
  }

  private toOurs(text: string) {
    return this.pairs.reduce((rest, [ours, theirs]) => rest.replaceAll(theirs, ours), text);
  }
}
