import Sequencer from '@jest/test-sequencer';

/**
 * Starts the sweeps before the other tests. Jest assumes that a small file is quick, but the sweeps are small and slow,
 * and one that started last would leave the other workers idle.
 */
export default class SweepsFirst extends Sequencer {
  sort(tests) {
    const isSweep = ({ path }) => Number(/[\\/]sweep[\\/]/.test(path));
    return super.sort(tests).sort((one, other) => isSweep(other) - isSweep(one));
  }
}
