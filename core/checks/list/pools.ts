import type { Check } from '../check';

export const POOL_CHECKS: Check[] = [];
