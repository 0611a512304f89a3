import { UserError } from '../core/errors';
import { readText } from '../infra/config/text-file';
import { MAX_STATE_BYTES, importTerraform } from './terraform/import-terraform';

export async function printImport(file: string, flags: { apiKeySecret: string }): Promise<void> {
  if (file === '-' && process.stdin.isTTY)
    throw new UserError(
      'No state was given. Pipe in the output of "terraform show -json", or name a file that holds it.',
    );
  const config = importTerraform(await readText(file, MAX_STATE_BYTES), flags);
  process.stdout.write(config);
  // The output usually goes to a file, where a warning could go unread.
  if (!process.stdout.isTTY && /^# WARNING/m.test(config))
    process.stderr.write('The config starts with warnings. Read them before you deploy.\n');
}
