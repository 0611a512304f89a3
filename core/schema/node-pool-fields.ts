import * as z from 'zod/mini';
import { hideKeys } from '../errors';
import { type Field, choice, integer, list, normalizeName, parsed, structured, text, withEntries } from './fields';
import { readLabels, readTaints } from './labels-and-taints';
import { KMS_KEY } from './options';
import type { ReadResult } from './problems';
import { DYNAMIC_REFERENCE, isMap } from './read-fields';

export const AMI_FAMILIES = [
  'AL2023',
  'AL2',
  'Bottlerocket',
  'Windows2019',
  'Windows2022',
  'Windows2025',
  'Custom',
] as const;
export type AmiFamily = (typeof AMI_FAMILIES)[number];

type Architecture = 'amd64' | 'arm64';
type Raw = Record<string, unknown>;

// Kubernetes's names come first. The others are what EC2 and `uname` print, after `normalizeName`.
const ARCHITECTURES = new Map<string, Architecture>([
  ['amd64', 'amd64'],
  ['arm64', 'arm64'],
  ['x8664', 'amd64'],
  ['aarch64', 'arm64'],
]);

const anyMap = z.custom<Raw>(isMap);

/** A unit is required: Kubernetes reads a bare number as bytes, and such a pool would never launch a node. */
function memoryQuantity(typed: string): string | undefined {
  const [, amount, scale, binary] = /^([0-9]{1,9}(?:\.[0-9]{1,3})?) ?([MGT])(i?)B?$/.exec(typed) ?? [];
  return amount && `${amount}${scale}${binary}`;
}

/** Checks fields that are copied into a manifest as they are. The path `*` stands for any key. */
function readRaw(raw: Raw): ReadResult<Raw> {
  const invalid = (key: string, message: string): ReadResult<Raw> => ({
    values: raw,
    problems: [{ path: [key], message }],
  });
  const wrapper = ['spec', 'apiVersion', 'kind', 'metadata'].find((key) => key in raw);
  if (wrapper) return invalid(wrapper, "this map is already the manifest's spec. Give only what goes in it.");
  let json: string;
  try {
    json = JSON.stringify(raw);
  } catch {
    return invalid('*', 'this cannot be written as JSON. Use plain values, with no map inside itself.');
  }
  if (hideKeys(json) !== json || DYNAMIC_REFERENCE.test(json)) {
    return invalid(
      '*',
      'a value looks like a Harness key or a dynamic reference, which must stay out of templates. Remove it.',
    );
  }
  return { values: raw, problems: [] };
}

function raw(kind: string): Field<Raw | undefined> {
  const description = `Merged last over the spec of the pool's ${kind}: maps merge, lists replace.`;
  return withEntries(readRaw, structured(description, `a map of ${kind} spec fields`, anyMap));
}

const capacityTypes: Field<string[]> = {
  ...choice('How nodes are bought. Karpenter tries reserved, then Spot, then on-demand.', [
    'spot',
    'on-demand',
    'reserved',
  ]),
  shape: 'list',
  default: ['spot', 'on-demand'],
};

const architecture: Field<Architecture | undefined> = {
  ...parsed("The nodes' processor. If blank, that of ami_type.", 'amd64 or arm64', (typed) =>
    ARCHITECTURES.get(normalizeName(typed)),
  ),
  choices: ['amd64', 'arm64'],
};

export const NODE_POOL_FIELDS = {
  instance_families: list(
    'The EC2 instance families to choose from. If blank, any.',
    '[a-z][a-z0-9-]{1,19}',
    'families with no size, such as m7g or c7i-flex',
    100,
  ),
  architecture,
  capacity_types: capacityTypes,
  zones: list(
    'The Availability Zones to launch in. If blank, those of the tagged subnets.',
    '[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}([a-z]|(-[a-z0-9]+){1,4})',
    'zone names such as us-west-2a',
    20,
  ),
  labels: withEntries(readLabels, structured("Labels for the pool's nodes.", 'a map such as { team: data }', anyMap)),
  taints: withEntries(
    readTaints,
    structured(
      "Taints for the pool's nodes.",
      'a list of key=value:NoSchedule, or of maps of key, value and effect',
      z.unknown(),
    ),
  ),
  cpu_limit: integer("The most vCPUs that the pool's nodes have in all. If blank, no limit.", 0, 1_000_000),
  memory_limit: parsed(
    "The most memory that the pool's nodes have in all. If blank, no limit.",
    'an amount with its unit, such as 512Gi',
    memoryQuantity,
  ),
  ami_family: choice(
    "The AMI's family, which sets how nodes boot and their devices. If blank, that of ami_type, or else AL2023.",
    AMI_FAMILIES,
  ),
  disk_size: integer("A node's disk, in GiB. If blank, 20, or 50 on Windows.", 1, 16_384, 'GiB?'),
  kms_key_arn: text("The customer KMS key for the pool's volumes. If blank, node_kms_key_arn.", ...KMS_KEY),
  raw_node_pool: raw('NodePool'),
  raw_node_class: raw('EC2NodeClass'),
};
