import * as z from 'zod/mini';
import { quote, refuseIfAny } from '../../core/errors';
import { choice, structured, text, withDefault } from '../../core/schema/fields';
import { isMap, refuseSecret } from '../../core/schema/read-fields';

const TAG_KEY = /^(?!aws:)[\p{L}\p{Z}\p{N}_.:/=+@-]{1,128}$/iu;
const TAG_VALUE = /^[\p{L}\p{Z}\p{N}_.:/=+@-]{0,256}$/u;
const TAG_TEXT = 'letters, digits, spaces and _.:/=+@-';

/** Each problem starts with ".", so that `readFields` puts the field's path before it. */
function readTags(given: Record<string, unknown>): Record<string, string> {
  const problems: string[] = [];
  const tags = Object.entries(given).map(([key, value]): [string, string] => {
    const name = `.${key.slice(0, 128)}`;
    const text = typeof value === 'string' ? value.trim() : (value ?? '');
    for (const part of [key, text]) refuseSecret(part, name, 'plain text');
    if (!TAG_KEY.test(key))
      problems.push(`${name}: the key is not valid. Use up to 128 ${TAG_TEXT}, with no aws: first.`);
    if (typeof text !== 'string' || !TAG_VALUE.test(text))
      problems.push(`${name}: ${quote(text)} is not valid. Use up to 256 ${TAG_TEXT} only.`);
    return [key, String(text)];
  });
  refuseIfAny(problems);
  return Object.fromEntries(tags);
}

/** Where a stack goes. */
export const STACK_FIELDS = {
  stack_name: text(
    "The stack's name. If blank, harness-orchestrator- and the cluster's name.",
    '[A-Za-z][A-Za-z0-9-]{0,127}',
    'letters, digits and hyphens, with a letter first',
  ),
  account: text('The AWS account. If blank, that of your credentials.', '[0-9]{12}', 'a 12-digit account id'),
  region: text(
    'The AWS region. If blank, that of your profile.',
    '[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}',
    'a region such as us-west-2',
  ),
  tags: structured(
    'Tags for the AWS resources that the stack creates.',
    'a map such as { team: platform }',
    z.pipe(z.custom<Record<string, unknown>>(isMap), z.transform(readTags)),
  ),
};

/** A cluster's keys that are neither about its stack nor template parameters. */
export const FILE_FIELDS = {
  removal_policy: withDefault(
    'destroy',
    choice('With retain, a delete keeps all that a running cluster needs. RetainExceptOnCreate is the same.', [
      'destroy',
      'retain',
      'RetainExceptOnCreate',
    ]),
  ),
  savings: structured("The orchestrator's settings.", 'a map of savings settings', z.custom<object>(isMap)),
  node_pools: structured(
    'Node pools, by name alone or in detail.',
    'a list of names, or a map from name to settings',
    z.unknown(),
  ),
};
