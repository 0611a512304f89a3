import type { Check } from '../check';

export const ACTIVITY_CHECKS: Check[] = [];
