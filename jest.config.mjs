export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // These two packages are published as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!@exodus/bytes|modern-tar)', '(?<!modern-tar)/dist/'],
  setupFiles: ['<rootDir>/test/support/offline.ts'],
  testSequencer: '<rootDir>/test/support/sweeps-first.mjs',
  testTimeout: 240_000,
  maxWorkers: '100%',
};
