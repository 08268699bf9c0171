import { expect } from 'chai';
import { destinationOf } from '../../src/platform/node/dialer.js';
import { proxyChooser } from '../../src/platform/node/proxy.js';

describe('The choice of a proxy', () => {
  const chosen = (url, env, option?) => proxyChooser(option, env)(destinationOf(new URL(url)))?.origin;
  const both = { HTTPS_PROXY: 'http://secure:1', HTTP_PROXY: 'http://plain:2' };

  it('[F24] follows the scheme, prefers lower case, and passes over empty variables', () => {
    expect(['https', 'wss', 'http', 'ws'].map((scheme) => chosen(`${scheme}://relay.test`, both))).to.eql([
      ...['http://secure:1', 'http://secure:1'],
      ...['http://plain:2', 'http://plain:2'],
    ]);
    expect(chosen('https://relay.test', { ...both, https_proxy: 'lower:3\r' })).to.equal('http://lower:3');
    expect(chosen('https://relay.test', { ...both, HTTPS_PROXY: '' })).to.equal('http://plain:2');
    expect(chosen('http://relay.test', { HTTPS_PROXY: 'http://secure:1' })).to.equal(undefined);
  });

  it('[F24] never takes one from a variable for loopback', () => {
    for (const host of ['localhost', 'a.localhost', '127.0.0.1', '127.9.9.9', '[::1]', '[::ffff:127.0.0.1]'])
      expect(chosen(`http://${host}:8787`, both), host).to.equal(undefined);
    expect(chosen('http://127.0.0.1.relay.test', both)).to.equal('http://plain:2');
  });

  it('[F24] honours NO_PROXY', () => {
    const isDirect = (NO_PROXY, host = 'a.relay.test') => !chosen(`https://${host}`, { ...both, NO_PROXY });
    const covering = ['*', 'relay.test', '.relay.test', '*.relay.test', 'x, A.Relay.Test', 'relay.test:443'];
    expect(covering.filter((list) => !isDirect(list))).to.eql([]);
    expect(['', 'lay.test', 'relay.test:80', 'b.relay.test'].filter((list) => isDirect(list))).to.eql([]);
    expect(['fd00::1', '[fd00::1]:443'].filter((list) => !isDirect(list, '[fd00::1]'))).to.eql([]);
  });

  it('[F24] lets the option overrule every variable', () => {
    expect(chosen('https://relay.test', both, false)).to.equal(undefined);
    expect(chosen('http://localhost', { ...both, NO_PROXY: '*' }, 'https://own:3')).to.equal('https://own:3');
  });

  it('names the source of a bad URL, and not its password', () => {
    for (const bad of ['socks5://me:hunter2@proxy', 'http://me:hunter2@', 'http://me:hunter2%@proxy']) {
      expect(() => chosen('https://relay.test', { HTTPS_PROXY: bad })).to.throw(/^HTTPS_PROXY must(?!.*hunter2)/);
      expect(() => proxyChooser(bad)).to.throw(/^`proxy` must(?!.*hunter2)/);
    }
    for (const bad of [true, '', null]) expect(() => proxyChooser(bad)).to.throw('`proxy` must');
  });
});
