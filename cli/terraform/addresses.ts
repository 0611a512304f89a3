import { UserError } from '../../core/errors';
import { type Resource, SHOW_COMMAND } from './state';

const INSTANCE_KEY = /\[(\d+|"([^"\\]|\\.)*")\]/g;

export function moduleName(address: string): string {
  return address || 'the root module';
}

/**
 * The address for `terraform state rm`. It covers every instance of the resource's block within one module instance.
 */
export function blockAddress({ module, block }: Resource): string {
  return module === '' ? block : `${module}.${block}`;
}

/** The address for a `removed` block. That block takes no instance keys, so it covers every instance of the module. */
export function removedAddress(resource: Resource): string {
  const address = blockAddress(resource).replace(INSTANCE_KEY, '');
  // HCL cannot quote an address, so anything but names and dots would become code.
  if (/^[\p{ID_Continue}.-]+$/u.test(address)) return address;
  throw new UserError(`The input has an address that Terraform never writes. Run "${SHOW_COMMAND}" again.`);
}
