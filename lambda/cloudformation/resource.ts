import { pick } from 'es-toolkit';
import type { Deployment } from '../../core/contract/deployment';
import {
  type AttributeOf,
  type OptionKeyOf,
  type PropertiesOf,
  type ResourceKind,
  optionKeysOf,
} from '../../core/contract/resources';
import type { Session } from '../../core/runtime/session';
import { OPTIONS, type Options } from '../../core/schema/options';
import { readFields } from '../../core/schema/read-fields';

export type Given<K extends ResourceKind> = PropertiesOf<K> & { readonly Format?: string; readonly Options?: unknown };

/** An event, without the response URL: whoever holds that can answer for us. */
export interface Request<K extends ResourceKind = ResourceKind> {
  readonly requestId: string;
  readonly stackId: string;
  readonly logicalId: string;
  /** Blank in a create. In a delete it may be one that we never issued. */
  readonly physicalId: string;
  readonly properties: Given<K>;
  readonly oldProperties?: Given<K>;
}

export interface Result<K extends ResourceKind = ResourceKind> {
  readonly physicalId: string;
  readonly data?: Partial<Record<AttributeOf<K>, string>>;
}

export interface Resource<K extends ResourceKind = ResourceKind> {
  /** Serves a create and an update alike: it converges on the properties. */
  put(session: Session, request: Request<K>): Promise<Result<K>>;
  /** Left out when the resource leaves nothing to remove. */
  delete?(session: Session, request: Request<K>): Promise<void>;
  /** What a failed delete leaves. Only resources that make something outside the stack have it. */
  remains?(request: Request<K>): string;
}

type OptionsOf<K extends ResourceKind> = Pick<Options, OptionKeyOf<K>>;

/** The preflight has already refused bad values. Reading leniently here keeps a stricter release from blocking a delete. */
export function optionsOf<K extends ResourceKind>(
  kind: K,
  properties: { Options?: unknown } | undefined,
): OptionsOf<K> {
  return readFields(pick(OPTIONS, optionKeysOf(kind)), properties?.Options).values as unknown as OptionsOf<K>;
}

export function deploymentOf(request: Request<'credential' | 'orchestrator' | 'tags'>): Deployment {
  const { cluster_name: clusterName } = optionsOf('credential', request.properties);
  return { clusterName, stackId: request.stackId, tokenSecretArn: request.properties.TokenSecretArn };
}

export function regionOf(request: Request): string {
  return request.stackId.split(':')[3] ?? '';
}
