import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

function der(tag, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.of(tag, ...(body.length < 128 ? [] : [0x81]), body.length), body]);
}

/** A fresh self-signed certificate for `localhost`, so that the tests need neither openssl nor a committed key. */
export function selfSigned() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const sequence = (...parts) => der(0x30, ...parts);
  const ed25519 = sequence(der(0x06, Buffer.of(43, 101, 112)));
  const name = sequence(der(0x31, sequence(der(0x06, Buffer.of(85, 4, 3)), der(0x0c, Buffer.from('localhost')))));
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  const claims = sequence(der(0x02, Buffer.of(1)), ed25519, name, validity, name, spki);
  const certificate = sequence(claims, ed25519, der(0x03, Buffer.of(0), sign(null, claims, privateKey)));
  return {
    cert: new X509Certificate(certificate).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
}
