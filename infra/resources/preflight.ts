import { Token } from 'aws-cdk-lib/core';
import { DERIVED } from '../../core/schema/derived';
import type { Options } from '../../core/schema/options';
import type { Custom } from './handler-function';

export type PreflightResource = Custom<'preflight'>;

/** Computed now if its option is a literal, which keeps `cdk diff` exact; otherwise by the function. */
export function derived(name: keyof typeof DERIVED, options: Options, preflight: PreflightResource): string {
  const { key, compute } = DERIVED[name];
  return Token.isUnresolved(options[key]) ? preflight.attribute(name) : compute(options);
}
