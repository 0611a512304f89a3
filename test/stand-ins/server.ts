import { type IncomingHttpHeaders, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Request {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

/** An HTTP reply, or a network fault: `reset` drops the connection, and `hang` never replies. */
export type Reply = { status: number; body?: string; headers?: Record<string, string> } | 'reset' | 'hang';

/** One outbound call of the function or the command. */
export interface Call {
  to: 'aws' | 'harness' | 'cloudformation';
  /** The name of the call without resource IDs, such as `ec2:CreateTags` or `DELETE /ng/api/token/:id`. */
  name: string;
  isWrite: boolean;
  request: Request;
  /** Performs the call on the stand-in, and returns its reply. */
  apply(): Promise<Reply>;
  /** Returns an error reply in this service's format, without performing the call. */
  refuse(status: number): Reply;
}

export const json = (status, body): Reply => ({
  status,
  body: JSON.stringify(body),
  headers: { 'content-type': 'application/json' },
});

/**
 * Starts an HTTP server on loopback. `handle` throws on a request that the stand-in does not implement, and `onBug`
 * receives the error so that the test can fail.
 */
export async function listen(handle: (request: Request) => Promise<Reply>, onBug: (error: unknown) => void) {
  const server = createServer({ keepAliveTimeout: 600_000, noDelay: true }, (incoming, outgoing) => {
    const chunks: Buffer[] = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', async () => {
      const request = {
        method: incoming.method!,
        url: new URL(incoming.url!, url),
        headers: incoming.headers,
        body: Buffer.concat(chunks).toString(),
      };
      const reply = await handle(request).catch((error): Reply => {
        onBug(error);
        return { status: 400, body: 'The stand-in does not know this request.' };
      });
      if (reply === 'reset') incoming.socket.resetAndDestroy();
      else if (reply !== 'hang') outgoing.writeHead(reply.status, reply.headers).end(reply.body);
    });
  });
  await new Promise<void>((resolve) => server.listen({ host: '127.0.0.1', port: 0, backlog: 2048 }, resolve));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url, close };
}
