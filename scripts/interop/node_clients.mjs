// Searches and reads the manual with each TypeScript client. Arguments: URL BINARY.
import assert from 'node:assert/strict';
import { connect, current } from './connect.mjs';

const [url, binary] = process.argv.slice(2);
const cases = [
  { name: current, revision: '2026-07-28' },
  { name: current, revision: '2025-11-25' },
  { name: 'sdk-1.32', revision: '2025-11-25', kinds: ['HTTP', 'stdio', 'WebSocket'] },
  { name: 'sdk-1.17', revision: '2025-06-18' },
  { name: 'sdk-1.12', revision: '2025-03-26' },
  { name: 'sdk-1.7', revision: '2024-11-05', kinds: ['stdio'] },
];

for (const { name, revision, kinds = ['HTTP', 'stdio'] } of cases) {
  for (const kind of kinds) {
    const client = await connect({ name, revision, kind, url, binary });
    await searchAndRead(client, revision >= '2025-06-18');
    await client.close();
    console.log(`ok    ${name} over ${kind}: ${revision}`);
  }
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
