import { nativeRequire } from '../../support/native';

let made: Promise<{ key: string; cert: string }> | undefined;

/** Returns a self-signed certificate for 127.0.0.1, which is its own authority, and its key. */
export function loopbackCertificate() {
  const extensions = [
    { name: 'basicConstraints', cA: true },
    { name: 'keyUsage', digitalSignature: true, keyCertSign: true },
    // Inside a proxy's tunnel to an IP address, Node checks the certificate against the name localhost.
    {
      name: 'subjectAltName',
      altNames: [
        { type: 7, ip: '127.0.0.1' },
        { type: 2, value: 'localhost' },
      ],
    },
  ];
  return (made ??= nativeRequire('selfsigned')
    .generate([{ name: 'commonName', value: 'kubernetes' }], { keyType: 'ec', algorithm: 'sha256', extensions })
    .then((pems) => ({ key: pems.private, cert: pems.cert })))!;
}
