// An OpenID provider on loopback, for tests only: it signs in whoever `login_hint` names.
// Argument: PORT.
import { generateKeyPairSync } from 'node:crypto';
import Provider from 'oidc-provider';

const [READ, WRITE] = ['expenses:read', 'orders:write'];
const WRITERS = ['EMP-A001'];

const port = Number(process.argv[2]);
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  scopes: ['openid', 'offline_access', READ, WRITE],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: `${READ} ${WRITE}`, accessTokenFormat: 'jwt' }),
    },
  },
});

// In place of the pages for signing in and for consent.
provider.use(async (ctx, next) => {
  if (!ctx.path.startsWith('/interaction/')) return next();
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  const accountId = params.login_hint;
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  if (!WRITERS.includes(accountId)) grant.rejectResourceScope(params.resource, WRITE);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
});

provider.listen(port, '127.0.0.1');
