import {
  deleteProfile,
  emptyProfiles,
  profileTag,
  profilesOfRole,
  removeRoleFromProfile,
  tagProfile,
} from '../../core/aws/iam';
import { digest } from '../../core/contract/digest';
import { EMPTIED_FROM_TAG, clusterTagKey } from '../../core/contract/ownership';
import { type Resource, optionsOf } from '../cloudformation/resource';

/** IAM will not delete a role that is in an instance profile, and the controller makes profiles of its own. */
export const resource: Resource<'profileCleanup'> = {
  // A replaced role gets a new id here, so the old role is freed before it is deleted.
  put: async (_session, { properties }) => ({ physicalId: `profiles1|${properties.NodeRoleName}` }),

  async delete(session, { properties }) {
    const role = properties.NodeRoleName;
    const mark = digest(16, role);
    const clusterTag = clusterTagKey(optionsOf('profileCleanup', properties).cluster_name);
    const profiles = (await profilesOfRole(session, role)).filter(({ name }) => name !== properties.InstanceProfile);
    for (const { name } of profiles) {
      const isControllers = (await profileTag(session, name, clusterTag)) === 'owned';
      if (isControllers) await tagProfile(session, name, EMPTIED_FROM_TAG, mark);
      await removeRoleFromProfile(session, name, role);
      if (isControllers) await deleteProfile(session, name);
      else
        session.log.warn(
          `The instance profile ${name} is now empty. It is not tagged as the controller's, so it stays.`,
        );
    }
    for (const name of await emptyProfiles(session)) {
      if ((await profileTag(session, name, EMPTIED_FROM_TAG)) === mark) await deleteProfile(session, name);
    }
  },
};
