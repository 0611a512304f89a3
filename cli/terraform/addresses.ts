import { UserError } from '../../core/errors';
import { type Resource, SHOW_COMMAND } from './state';

const INSTANCE_KEY = /\[(\d+|"([^"\\]|\\.)*")\]/g;

export function moduleName(address: string): string {
  return address || 'the root module';
}

/** For `terraform state rm`: every instance of the resource's block, in that one module instance. */
export function blockAddress({ module, block }: Resource): string {
  return module === '' ? block : `${module}.${block}`;
}

/** For a `removed` block, which takes no instance keys and so covers every instance of the module. */
export function removedAddress(resource: Resource): string {
  const address = blockAddress(resource).replace(INSTANCE_KEY, '');
  // HCL cannot quote an address, so anything but names and dots would become code.
  if (/^[\p{ID_Continue}.-]+$/u.test(address)) return address;
  throw new UserError(`The input has an address that Terraform never writes. Run "${SHOW_COMMAND}" again.`);
}
