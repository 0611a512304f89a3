import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';

/** Returns a .tar.gz of these files, by path. */
export async function archiveOf(files: Record<string, string | Buffer>) {
  const entries = Object.entries(files).map(([name, content]) => {
    const body = Buffer.from(content);
    return { header: { name, size: body.length, mode: 0o755, mtime: new Date(0) }, body };
  });
  return gzipSync(await packTar(entries), { level: 1 });
}

/** Returns an archive that is laid out like a release of Helm, with other files on both sides of the executable. */
export const helmArchiveOf = (executable: string | Buffer) =>
  archiveOf({ 'linux-amd64/README.md': 'Helm\n', 'linux-amd64/helm': executable, 'linux-amd64/LICENSE': 'None\n' });
