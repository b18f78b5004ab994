// Searches and reads the manual with each TypeScript client. Arguments: URL BINARY.
import assert from 'node:assert/strict';

const [url, binary] = process.argv.slice(2);
const current = '@modelcontextprotocol/client';
const cases = [
  { name: current, revision: '2026-07-28', options: { versionNegotiation: { mode: 'auto' } } },
  { name: current, revision: '2025-11-25' },
  { name: 'sdk-1.32', revision: '2025-11-25' },
  { name: 'sdk-1.17', revision: '2025-06-18' },
  { name: 'sdk-1.12', revision: '2025-03-26' },
  { name: 'sdk-1.7', revision: '2024-11-05', transports: ['stdio'] },
];

for (const { name, revision, options, transports = ['HTTP', 'stdio'] } of cases) {
  for (const kind of transports) {
    const load = (path, pathInCurrent = '') =>
      import(name === current ? name + pathInCurrent : `${name}/client/${path}.js`);
    const { Client } = await load('index');
    const transport =
      kind === 'HTTP'
        ? new (await load('streamableHttp')).StreamableHTTPClientTransport(new URL(url))
        : new (await load('stdio', '/stdio')).StdioClientTransport({ command: binary, args: ['stdio'], stderr: 'ignore' });
    const client = new Client({ name: 'interop', version: '1' }, options);
    const spoken = await connect(client, transport);
    assert.equal(spoken, revision);
    await searchAndRead(client, revision >= '2025-06-18');
    await client.close();
    console.log(`ok    ${name} over ${kind}: ${spoken}`);
  }
}

/** Returns the revision that was settled on. Older clients do not keep it, so listen in. */
async function connect(client, transport) {
  let settled;
  const request = client.request.bind(client);
  client.request = async (...args) => {
    const result = await request(...args);
    settled ??= result.protocolVersion;
    return result;
  };
  await client.connect(transport);
  return client.getNegotiatedProtocolVersion?.() ?? settled;
}

async function searchAndRead(client, structured) {
  const call = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    const fields = JSON.parse(result.content[0].text);
    assert.deepEqual(result.structuredContent, structured ? fields : undefined);
    return fields;
  };
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === 'docs_search'));
  const { hits } = await call('docs_search', { keyword: 'Are git-ignored files served?' });
  assert.match((await call('docs_read', { uri: hits[0].uri })).text, /git-ignored/);
  assert.match((await client.readResource({ uri: hits[0].uri })).contents[0].text, /git-ignored/);
  assert.ok((await client.listResources()).resources.length > 0);
}
