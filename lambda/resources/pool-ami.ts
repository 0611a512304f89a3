import { lookUpPoolAmi } from '../../core/aws/pool-ami';
import { amiInputs } from '../../core/contract/input-digests';
import { decodePoolPins, encodePoolPins } from '../../core/contract/pool-amis';
import { type ResourceHandler, optionsOf } from '../cloudformation/resource';

/**
 * Pins the AMI of one pool that has its own `ami_type`. A new AMI replaces the pool's nodes, so only the settings that
 * choose it move it. The pin lives in the physical ID, so a rollback needs no call and a delete has nothing to do.
 */
export const handler: ResourceHandler<'poolAmi'> = {
  async createOrUpdate(session, { physicalId, properties }) {
    const options = optionsOf('poolAmi', properties);
    const inputs = amiInputs({ ...options, ami_type: properties.AmiType });
    const pins = decodePoolPins(physicalId);
    const pin = pins.find((one) => one.inputs === inputs) ?? {
      inputs,
      ...(await lookUpPoolAmi(session, options, properties.Pool, properties.AmiType)),
    };
    const earlier = pins.filter((one) => one.inputs !== inputs).slice(0, 1);
    return { physicalId: encodePoolPins([pin, ...earlier]), data: { Ami: pin.ami, Version: pin.version } };
  },
};
