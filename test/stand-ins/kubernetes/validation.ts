import { KINDS, type Plural } from './kinds';
import { ApiError } from './status';

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
const MICRO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/;

/** Throws for the mistakes in names, labels and times that a real API server refuses. It does not check specs. */
export function validate(plural: Plural, { metadata: { name = '', labels = {} }, spec }) {
  const refuse = (field, value) => {
    throw new ApiError(422, `${KINDS[plural].kind} "${name}" is invalid: ${field}: Invalid value: "${value}"`);
  };
  if (!(['namespaces', 'services'].includes(plural) ? DNS_LABEL : DNS_NAME).test(name)) refuse('metadata.name', name);
  for (const value of Object.values(labels))
    if (typeof value !== 'string' || !LABEL_VALUE.test(value)) refuse('metadata.labels', value);
  for (const field of plural === 'leases' ? ['acquireTime', 'renewTime'] : [])
    if (spec?.[field] && !MICRO_TIME.test(spec[field])) refuse(`spec.${field}`, spec[field]);
}
