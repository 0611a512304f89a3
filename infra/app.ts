import { App, type AppProps, Stack, Tags } from 'aws-cdk-lib/core';
import { Construct, type IConstruct } from 'constructs';
import { UserError } from '../core/errors';
import { prefixed, refuseProblems } from '../core/schema/problems';
import type { StackConfig } from './config/cluster';
import { type Config, loadConfig } from './config/load';
import { createResources } from './resources/create-resources';
import { addOutputs } from './resources/outputs';

/**
 * Builds the CDK app. It holds the stacks of the file named by the `config` context value. Without that value, it holds
 * the stand-alone stack, which takes parameters.
 */
export async function buildApp(props?: AppProps): Promise<App> {
  const app = new App(props);
  const file: unknown = app.node.tryGetContext('config');
  if (file === undefined) {
    (await import('./template/stack')).standaloneStack(app, app.node.tryGetContext('stack_name') as string | undefined);
    return app;
  }
  if (file === '') throw new UserError('config: no file is named. Use -c config=FILE.');
  const { clusters, catalog } = await loadConfig(String(file));
  for (const { stack: config, spec } of clusters) {
    const stack = newStack(app, config, `Harness Cluster Orchestrator on ${spec.options.cluster_name}`);
    addOutputs(stack, createResources(new Construct(stack, 'Orchestrator'), spec).outputs);
  }
  if (catalog) await addCatalog(app, catalog);
  return app;
}

export async function runApp(): Promise<void> {
  // CDK would otherwise repeat a failed synth at exit, and print its error again with a stack trace.
  const app = await buildApp({ autoSynth: false });
  if (app.node.tryGetContext('config') === undefined)
    console.error('No -c config=FILE was given, so this is the stack that takes parameters.');
  app.synth();
}

function newStack(app: App, { id, stack_name, account, region }: StackConfig, description: string): Stack {
  return new Stack(app, id, { stackName: stack_name, env: { account, region }, description });
}

async function addCatalog(app: App, { stack: config, settings }: NonNullable<Config['catalog']>): Promise<void> {
  const [{ addLaunchRole }, { publish }] = await Promise.all([
    import('./catalog/launch-role'),
    import('./catalog/publish'),
  ]);
  const scope = new Construct(newStack(app, config, 'Harness Cluster Orchestrator in Service Catalog'), 'Catalog');
  // Tag each construct rather than the scope. Tags inside the product's template would change a published version.
  const addTags = (...constructs: IConstruct[]): void => {
    for (const construct of constructs)
      for (const [key, value] of Object.entries(config.tags ?? {})) Tags.of(construct).add(key, value);
  };
  if (settings.launch_role_only) return addTags(addLaunchRole(scope, settings));
  const { portfolio, product, launchRole, problems } = publish(scope, settings);
  refuseProblems(prefixed(['service_catalog'], problems));
  addTags(portfolio, product, launchRole);
}
