import { TagOwnership } from '../../core/aws/tag-ownership';
import { digest } from '../../core/contract/digest';
import { NATIVE } from '../../core/contract/ownership';
import { type Resource, optionsOf } from '../cloudformation/resource';

/**
 * When CloudFormation takes a native tag back, in an update or its rollback, it does not know that a marker still
 * claims that tag. This resource is replaced whenever the native set changes, so that its delete runs in the
 * cleanup, after everything else, and puts such tags back.
 */
export const resource: Resource<'tagKeeper'> = {
  put: async (_session, { properties }) => ({ physicalId: `keeper1|${digest(12, properties.Targets)}` }),

  async delete(session, { properties }) {
    const ownership = new TagOwnership(session, optionsOf('tagKeeper', properties).cluster_name, NATIVE);
    await ownership.restoreForOthers();
  },
};
