// Connects one of the official TypeScript clients.
import assert from 'node:assert/strict';

export const current = '@modelcontextprotocol/client';
export const eras = ['2025-11-25', '2026-07-28'];

/** Connects the client of the package `name`, and fails unless it settles on `revision`. */
export async function connect({ name = current, revision, kind = 'HTTP', options, ...server }) {
  const { Client } = await load(name, 'index');
  const negotiation = revision === '2026-07-28' && { versionNegotiation: { mode: 'auto' } };
  const client = new Client({ name: 'interop', version: '1' }, { ...negotiation, ...options });

  // Older clients do not keep the revision, so listen in.
  let settled;
  const request = client.request.bind(client);
  client.request = async (...args) => {
    const result = await request(...args);
    settled ??= result.protocolVersion;
    return result;
  };
  await client.connect(await transports[kind](name, server));
  assert.equal(client.getNegotiatedProtocolVersion?.() ?? settled, revision);
  return client;
}

const transports = {
  async HTTP(name, { url, http }) {
    const { StreamableHTTPClientTransport } = await load(name, 'streamableHttp');
    return new StreamableHTTPClientTransport(new URL(url), http);
  },
  async stdio(name, { binary }) {
    const { StdioClientTransport } = await load(name, 'stdio', '/stdio');
    return new StdioClientTransport({ command: binary, args: ['stdio'], stderr: 'ignore' });
  },
  // The current package has no such transport, but takes the older one's.
  async WebSocket(_, { url }) {
    const { WebSocketClientTransport } = await load('sdk-1.32', 'websocket');
    return new WebSocketClientTransport(new URL('/ws', url.replace('http:', 'ws:')));
  },
};

function load(name, path, pathInCurrent = '') {
  return import(name === current ? name + pathInCurrent : `${name}/client/${path}.js`);
}
