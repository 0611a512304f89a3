type StartCall = () => () => void;

/** The functions that return a stream whose work is done on Node's thread pool. */
const STREAMS = { fs: ['createReadStream', 'createWriteStream'], zlib: ['createGunzip', 'createUnzip'] };

/**
 * Wraps Node's file, stream and compression modules so that the virtual clock stands still while they work. Otherwise the clock
 * would take that work for idleness, and jump to the function's deadline. Any other module is returned as it is.
 */
export function trackedFileModule(id: string, real, startCall: StartCall) {
  const name = id.replace(/^node:/, '');
  if (name === 'fs/promises' || name === 'stream/promises') return withTrackedPromises(real, startCall);
  if (!STREAMS[name]) return real;
  const tracked = STREAMS[name].map((key) => [
    key,
    (...args) => {
      const end = startCall();
      return real[key](...args).once('close', () => end());
    },
  ]);
  return { ...real, ...Object.fromEntries(tracked) };
}

function withTrackedPromises(real, startCall: StartCall) {
  const track =
    (operation) =>
    async (...args) => {
      const end = startCall();
      try {
        return await operation(...args);
      } finally {
        end();
      }
    };
  return Object.fromEntries(
    Object.entries(real).map(([key, value]) => [key, typeof value === 'function' ? track(value) : value]),
  );
}
