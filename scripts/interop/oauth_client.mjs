// Takes the TypeScript client from its first 401 to a tool's result. It is told only the server's
// URL, and finds the provider, registers, and gets a token by itself. Argument: URL.
import assert from 'node:assert/strict';
import { auth, InsufficientScopeError, UnauthorizedError } from '@modelcontextprotocol/client';
import { connect, eras } from './connect.mjs';

const [url] = process.argv.slice(2);
/** Never fetched: the redirect to it is read. */
const CALLBACK = 'http://127.0.0.1/callback';
const cancellation = { name: 'cancelOrder', arguments: { orderId: 'ORD-1002' } };

for (const revision of eras) {
  const reader = await signIn('EMP-A002', revision);
  assert.deepEqual(await expenses(reader), ['EXP-0009', 'EXP-0008']);
  const other = await reader.client.callTool({ name: 'getMyExpenses', arguments: { me: 'EMP-A001' } });
  assert.match(other.structuredContent.message, /comes from your identity/);
  console.log(`ok    OAuth ${revision}: from a 401 to a result, with a parameter from the token`);

  assert.ok(!(await listsCancellation(reader)));
  await assert.rejects(reader.client.callTool(cancellation), InsufficientScopeError);
  assert.equal(reader.denials.at(-1).status, 403);
  assert.match(reader.denials.at(-1).challenge, /error="insufficient_scope".* scope="orders:write"/);
  console.log(`ok    OAuth ${revision}: without its scope, a tool is not listed and gives 403`);

  const writer = await signIn('EMP-A001', revision);
  assert.equal((await expenses(writer)).length, 7);
  assert.ok(await listsCancellation(writer));
  writer.client.setRequestHandler('elicitation/create', () => ({ action: 'decline' }));
  assert.equal((await writer.client.callTool(cancellation)).structuredContent.outcome, 'REFUSED');
  console.log(`ok    OAuth ${revision}: with it, the tool is listed and its question is answered`);
  await Promise.all([reader.client.close(), writer.client.close()]);
}

async function expenses({ client }) {
  const { structuredContent } = await client.callTool({ name: 'getMyExpenses', arguments: {} });
  return structuredContent.rows.map((row) => row.id);
}

async function listsCancellation({ client }) {
  return (await client.listTools()).tools.some((tool) => tool.name === cancellation.name);
}

/** Returns a connected client, and the denials that the server has sent it. */
async function signIn(user, revision) {
  const [authProvider, denials] = [wallet(), []];
  const watchful = async (input, init) => {
    const response = await fetch(input, init);
    const challenge = response.headers.get('WWW-Authenticate');
    if (challenge) denials.push({ status: response.status, challenge });
    return response;
  };
  const http = { authProvider, fetch: watchful, onInsufficientScope: 'throw' };
  const way = { revision, url, http, options: { capabilities: { elicitation: { form: {} } } } };

  await assert.rejects(connect(way), UnauthorizedError);
  assert.equal(denials[0].status, 401);
  const location = denials[0].challenge.match(/resource_metadata="(.*?)"/)[1];
  assert.equal((await (await fetch(location)).json()).resource, url);

  const callback = await browse(`${authProvider.page()}&login_hint=${user}`);
  assert.ok(callback.has('code'), `${callback}`);
  await auth(authProvider, { serverUrl: url, authorizationCode: callback.get('code'), iss: callback.get('iss') });
  return { client: await connect(way), denials };
}

/** What an application keeps for the client between the steps. */
function wallet() {
  const kept = {};
  const slot = (read, save) => ({ [read]: () => kept[read], [save]: (value) => void (kept[read] = value) });
  return {
    redirectUrl: CALLBACK,
    clientMetadata: { client_name: 'interop', redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none' },
    ...slot('clientInformation', 'saveClientInformation'),
    ...slot('codeVerifier', 'saveCodeVerifier'),
    ...slot('discoveryState', 'saveDiscoveryState'),
    ...slot('page', 'redirectToAuthorization'),
    ...slot('tokens', 'saveTokens'),
  };
}

/** Follows the provider's redirects as a browser would, and returns the callback's parameters. */
async function browse(page) {
  const cookies = new Map();
  for (let hops = 0; !page.startsWith(CALLBACK); hops++) {
    assert.ok(hops < 10, 'the provider redirects without end');
    const response = await fetch(page, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    assert.ok(response.headers.has('Location'), await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    page = new URL(response.headers.get('Location'), page).href;
  }
  return new URL(page).searchParams;
}
