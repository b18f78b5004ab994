//! This server as an OAuth resource: which tokens it takes, and what it tells a client that has none.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Map, Value, json};

use super::{Denial, Issuer};
use crate::config;
use crate::registry::Caller;

/// How far the issuer's clock may be ahead of ours, in seconds.
const SKEW: u64 = 5;
const EXPIRED: &str = "the token has expired";
const FORGED: &str = "the token is not signed by a key of the issuer";

pub struct OAuth {
    pub(super) issuer: Arc<Issuer>,
    /// Those that a client should ask for.
    scopes: Vec<String>,
}

type Claims = Map<String, Value>;

impl OAuth {
    pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

    /// `in_use` are the scopes that anything here needs.
    pub fn new(issuer: Arc<Issuer>, in_use: Vec<String>) -> Self {
        let settings = &issuer.settings;
        // What a token cannot use is not listed, so a client would never think to ask for more.
        let by_default = if settings.scopes_claim.is_none() { in_use } else { Vec::new() };
        Self { scopes: settings.request_scopes.clone().unwrap_or(by_default), issuer }
    }

    /// The document of RFC 9728.
    pub fn metadata(&self) -> Value {
        let config::OAuth { resource, issuer, .. } = &self.issuer.settings;
        let mut metadata = json!({
            "resource": resource,
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.scopes);
        }
        metadata
    }

    /// The parameters of a `WWW-Authenticate` challenge. `needed` is for a token that lacks them.
    pub fn challenge(&self, needed: Option<&[String]>) -> String {
        let resource = &self.issuer.settings.resource;
        let location = url::Url::parse(resource).map_or(String::new(), |url| {
            let (origin, path) = (url.origin().ascii_serialization(), url.path());
            format!("{origin}{}{}", Self::METADATA_PATH, path.trim_end_matches('/'))
        });
        // Roles and groups are not a client's to ask for.
        let needed = needed.filter(|_| self.issuer.settings.scopes_claim.is_none());
        match needed.unwrap_or(&self.scopes).join(" ") {
            scopes if scopes.is_empty() => format!(r#"resource_metadata="{location}""#),
            scopes => format!(r#"resource_metadata="{location}", scope="{scopes}""#),
        }
    }

    /// Whose token it is, and when it expires.
    pub(super) async fn verify(&self, token: &[u8]) -> Result<(Caller, SystemTime), Denial> {
        let claims = self.claims(token).await?;
        let expires = claims.get("exp").and_then(Value::as_f64);
        let expires = expires
            .and_then(|seconds| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?))
            .filter(|expires| SystemTime::now() < *expires)
            .ok_or(Denial::Invalid(EXPIRED))?;
        // The library takes a list of issuers too.
        claims
            .get("iss")
            .and_then(Value::as_str)
            .ok_or(Denial::Invalid("the token has a malformed claim"))?;
        let subject = match ["sub", "client_id", "azp"].iter().find_map(|claim| claims.get(*claim))
        {
            Some(Value::String(name)) if !name.is_empty() => name,
            _ => return Err(Denial::Invalid("the token has no `sub` that is a string")),
        };
        let caller = Caller::new(format!("oauth:{subject}"), self.scopes_in(&claims));
        Ok((caller.claiming(claims), expires))
    }

    async fn claims(&self, token: &[u8]) -> Result<Claims, Denial> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Denial::Invalid("this is neither a key nor a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Denial::Invalid("the token's algorithm has no public key"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        rules.set_issuer(&[&self.issuer.settings.issuer]);
        rules.set_audience(&[&self.issuer.settings.audience]);
        (rules.validate_nbf, rules.leeway) = (true, SKEW);
        // An issuer may replace a key and keep its id, so a bad signature also calls for a new look.
        for is_in_doubt in [false, true] {
            let keys = self.issuer.keys(is_in_doubt).await.ok_or(Denial::CannotTell)?;
            for key in keys.iter().filter(|key| key.may_have_signed(&header)) {
                match jsonwebtoken::decode(token, &key.public, &rules) {
                    Ok(token) => return Ok(token.claims),
                    Err(error) => {
                        cause(error.kind()).map_or(Ok(()), |cause| Err(Denial::Invalid(cause)))?
                    }
                }
            }
        }
        Err(Denial::Invalid(FORGED))
    }

    fn scopes_in(&self, claims: &Claims) -> Vec<String> {
        let named = self.issuer.settings.scopes_claim.as_deref();
        let value = match named {
            Some(claim) => crate::exact::field(claims, claim),
            None => claims.get("scope").or(claims.get("scp")),
        };
        let names: Vec<&str> = match value {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            // The name of a group may have spaces, and "hr interns" must not pass for "hr".
            Some(Value::String(name)) if !matches!(named, None | Some("scope" | "scp")) => {
                vec![name]
            }
            Some(Value::String(names)) => names.split_whitespace().collect(),
            _ => Vec::new(),
        };
        names.into_iter().map(str::to_owned).collect()
    }
}

/// What is wrong with a token whose signature is right.
fn cause(error: &ErrorKind) -> Option<&'static str> {
    Some(match error {
        ErrorKind::ExpiredSignature => EXPIRED,
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidIssuer => "the token's `iss` is not oauth.issuer",
        ErrorKind::InvalidAudience => "the token's `aud` is not oauth.audience",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks `iss`, `aud` or `exp`",
        ErrorKind::InvalidClaimFormat(_) | ErrorKind::Json(_) => "the token has a malformed claim",
        _ => return None,
    })
}
