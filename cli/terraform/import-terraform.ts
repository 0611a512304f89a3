import { OPTIONS } from '../../core/schema/options';
import { refuseProblems } from '../../core/schema/problems';
import { readFields } from '../../core/schema/read-fields';
import { commentText } from '../yaml-text';
import { configText } from './config-text';
import { findInstalls } from './installs';
import { planMigrations } from './migrations';
import { readModules } from './state';
import { stepLines } from './steps';
import { warningsFor } from './warnings';

/** The state is parsed in one piece, so it must fit in one string (about 536 million characters) and in Node's heap. */
export const MAX_STATE_BYTES = 300 * 1024 * 1024;

/** Turns the output of `terraform show -json` into a config file, with the steps to take as its comments. */
export function importTerraform(stateText: string, options: { apiKeySecret: string }): string {
  // The secret's name is checked first, so that a mistake in it is not reported as a problem with the state.
  const { harness_api_key_secret } = OPTIONS;
  refuseProblems(readFields({ harness_api_key_secret }, { harness_api_key_secret: options.apiKeySecret }).problems);

  const { installs, warnings } = findInstalls(readModules(stateText));
  const migrations = planMigrations(installs, options.apiKeySecret);
  const allWarnings = [...warnings, ...migrations.flatMap((migration) => warningsFor(migration, migrations))];
  return [
    commentText(allWarnings.map((warning) => `WARNING: ${warning}`)),
    configText(migrations),
    commentText(stepLines(migrations)),
  ]
    .filter((part) => part !== '')
    .join('\n');
}
