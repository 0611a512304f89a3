import {
  CreateTagsCommand,
  DeleteTagsCommand,
  DescribeImagesCommand,
  DescribeInstancesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  DescribeTagsCommand,
  EC2Client,
  type Filter,
  type Tag,
} from '@aws-sdk/client-ec2';
import { chunk } from 'es-toolkit';
import { allSettledOrThrow } from '../runtime/deadline';
import type { Session } from '../runtime/session';
import { allPages, sender } from './call';

const send = sender('ec2', EC2Client);
const MAX_FILTER_VALUES = 200;
const MAX_IDS_PER_CALL = 1000;

export type Tags = ReadonlyMap<string, string>;
export type TagsById = ReadonlyMap<string, Tags>;

const toMap = (tags: Tag[] = []): Tags => new Map(tags.map(({ Key = '', Value = '' }) => [Key, Value]));

/** Every tag of each id that exists. It uses filters, because one missing id fails a call that asks by id. */
export async function describeResources(session: Session, ids: readonly string[]): Promise<TagsById> {
  type Found = [string | undefined, Tag[] | undefined][];
  const lookups: Record<string, (Values: string[]) => Promise<Found>> = {
    'subnet-': async (Values) => {
      const { Subnets = [] } = await send(
        session,
        new DescribeSubnetsCommand({ Filters: [{ Name: 'subnet-id', Values }] }),
      );
      return Subnets.map((subnet) => [subnet.SubnetId, subnet.Tags]);
    },
    'sg-': async (Values) => {
      const { SecurityGroups = [] } = await send(
        session,
        new DescribeSecurityGroupsCommand({ Filters: [{ Name: 'group-id', Values }] }),
      );
      return SecurityGroups.map((group) => [group.GroupId, group.Tags]);
    },
    'ami-': async (Values) => {
      const { Images = [] } = await send(
        session,
        new DescribeImagesCommand({ Filters: [{ Name: 'image-id', Values }], IncludeDeprecated: true }),
      );
      return Images.map((image) => [image.ImageId, image.Tags]);
    },
  };
  const found = await allSettledOrThrow(
    Object.entries(lookups).flatMap(([prefix, lookup]) =>
      chunk(
        ids.filter((id) => id.startsWith(prefix)),
        MAX_FILTER_VALUES,
      ).map(lookup),
    ),
  );
  return new Map(found.flat().map(([id = '', tags]) => [id, toMap(tags)]));
}

/** The tags with these keys, on whichever subnet, security group or AMI has one. A key may end in `*`. */
export async function findTags(session: Session, keys: string[]): Promise<TagsById> {
  const Filters: Filter[] = [
    { Name: 'key', Values: keys },
    { Name: 'resource-type', Values: ['subnet', 'security-group', 'image'] },
  ];
  const tags = await allPages(async (NextToken) => {
    const page = await send(session, new DescribeTagsCommand({ Filters, MaxResults: 1000, NextToken }));
    return [page.Tags, page.NextToken];
  });
  const byId = new Map<string, Map<string, string>>();
  for (const { ResourceId = '', Key = '', Value = '' } of tags) {
    byId.set(ResourceId, (byId.get(ResourceId) ?? new Map<string, string>()).set(Key, Value));
  }
  return byId;
}

/** At least one tag: `DeleteTags` with none would remove every tag that a resource has. */
export type SomeTags = [Tag, ...Tag[]];

export async function createTags(session: Session, ids: readonly string[], Tags: SomeTags): Promise<void> {
  for (const Resources of chunk(ids, MAX_IDS_PER_CALL)) await send(session, new CreateTagsCommand({ Resources, Tags }));
}

export async function deleteTags(session: Session, ids: readonly string[], Tags: SomeTags): Promise<void> {
  for (const Resources of chunk(ids, MAX_IDS_PER_CALL)) await send(session, new DeleteTagsCommand({ Resources, Tags }));
}

/** The ids of instances that use one of these profiles and are not on their way out. */
export function instancesUsing(session: Session, profileArns: string[]): Promise<string[]> {
  return liveInstances(session, { Name: 'iam-instance-profile.arn', Values: profileArns });
}

/** Those of these instances that exist and are not on their way out. */
export async function instancesAmong(session: Session, ids: string[]): Promise<string[]> {
  const batches = chunk(ids, MAX_FILTER_VALUES / 2);
  return (
    await allSettledOrThrow(batches.map((Values) => liveInstances(session, { Name: 'instance-id', Values })))
  ).flat();
}

async function liveInstances(session: Session, filter: Filter): Promise<string[]> {
  const Filters: Filter[] = [
    filter,
    { Name: 'instance-state-name', Values: ['pending', 'running', 'stopping', 'stopped'] },
  ];
  const reservations = await allPages(async (NextToken) => {
    const page = await send(session, new DescribeInstancesCommand({ Filters, MaxResults: 1000, NextToken }));
    return [page.Reservations, page.NextToken];
  });
  return reservations.flatMap(({ Instances = [] }) => Instances.map(({ InstanceId = '' }) => InstanceId));
}
