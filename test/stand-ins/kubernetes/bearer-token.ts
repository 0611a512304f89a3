import { createHash, createHmac } from 'node:crypto';

export const TOKEN_PREFIX = 'k8s-aws-v1.';
const LIFETIME_MS = 15 * 60_000;
/** The secret access key that the Lambda stand-in gives to every function. */
const SECRET_KEY = 'testing';

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);

/** Computes a presigned URL's Signature Version 4 from AWS's description, without the library that the product uses. */
function signatureOf(url: URL, clusterName: string) {
  const query = [...url.searchParams].filter(([key]) => key !== 'X-Amz-Signature').sort(([a], [b]) => (a < b ? -1 : 1));
  const canonical = [
    'GET',
    url.pathname,
    query.map((pair) => pair.map(encode).join('=')).join('&'),
    `host:${url.host}\nx-k8s-aws-id:${clusterName}\n`,
    'host;x-k8s-aws-id',
    sha256(''),
  ].join('\n');
  const scope = url.searchParams.get('X-Amz-Credential')!.split('/').slice(1);
  const toSign = ['AWS4-HMAC-SHA256', url.searchParams.get('X-Amz-Date'), scope.join('/'), sha256(canonical)].join(
    '\n',
  );
  const sign = (key: Buffer, text: string) => createHmac('sha256', key).update(text).digest();
  return [...scope, toSign].reduce(sign, Buffer.from(`AWS4${SECRET_KEY}`)).toString('hex');
}

/**
 * Checks an EKS bearer token as EKS does: its form, its signature, the cluster that it names and its age. Returns the
 * access key ID that signed it, or undefined if the token is not valid.
 */
export function signerOf(token: string, clusterName: string, now: number) {
  if (!/^k8s-aws-v1\.[\w-]+$/.test(token)) return undefined;
  const text = Buffer.from(token.slice(TOKEN_PREFIX.length), 'base64url').toString();
  const [, region] = /^https:\/\/sts\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?\/\?/.exec(text) ?? [];
  if (!region) return undefined;
  const url = new URL(text);
  const query = Object.fromEntries(url.searchParams);
  const [keyId, , ...scope] = (query['X-Amz-Credential'] ?? '').split('/');
  const signedAt = Date.parse(query['X-Amz-Date']?.replace(/^(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const isValid =
    query.Action === 'GetCallerIdentity' &&
    query['X-Amz-SignedHeaders'] === 'host;x-k8s-aws-id' &&
    Number(query['X-Amz-Expires']) <= 900 &&
    scope.join('/') === `${region}/sts/aws4_request` &&
    Math.abs(now - signedAt) <= LIFETIME_MS &&
    query['X-Amz-Signature'] === signatureOf(url, clusterName);
  return isValid ? keyId : undefined;
}
