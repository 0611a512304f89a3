export * from './catalog/constructs';
export * from './catalog/props';
export * from './cluster-orchestrator';
export * from './props/ami-type';
export * from './props/installer';
export * from './props/node-pool';
export * from './props/orchestrator';
export * from './props/savings';
