//! The `[apis.NAME]` table: the base URL and the credential.

use serde_json::Value;
use toolbooth_util::json::{items, members, texts};
use toolbooth_util::text::{listed, quoted};
use toolbooth_util::uri;
use url::Url;

use super::Options;
use super::document::{Document, Operation};
use super::parameters::{is_header_name, name_of};
use super::text;

pub struct Api<'a> {
    pub text: String,
    pub warnings: Vec<String>,
    scheme: Option<&'a Value>,
}

/// A way to send a credential.
enum Credential<'a> {
    Bearer,
    /// An API key in `Authorization`, after this word.
    Prefixed(&'static str),
    Header(&'a str),
    Query(&'a str),
    Basic,
}

impl<'a> Api<'a> {
    pub fn new(
        document: &'a Document,
        operations: &[Operation],
        options: &Options,
    ) -> Result<Self, String> {
        let (own, mut warnings) = (own_url(document), Vec::new());
        let mut url = match options.url {
            Some(given) => {
                let own = Url::parse("http://host").and_then(|it| it.join(&own)).ok();
                let path = own.as_ref().map_or("", |it| it.path().trim_end_matches('/'));
                if !path.is_empty() && Url::parse(given).is_ok_and(|it| it.path() == "/") {
                    warnings.push(format!(
                        "--url has no path, but the API's own ends in {}",
                        quoted(path)
                    ));
                }
                given.to_owned()
            }
            None => text::without_variables(
                absolute(&own, options.source)?.as_str().trim_end_matches('/'),
            ),
        };
        let variable =
            format!("${{{}_TOKEN}}", options.name.to_ascii_uppercase().replace('-', "_"));
        let (credential, scheme) = credential(document, operations).unzip();
        let header = |name: &str, prefix: &str| {
            format!("headers = {{ {} = \"{prefix}{variable}\" }}\n", text::key(name))
        };
        let headers = match credential {
            Some(Credential::Bearer) => header("Authorization", "Bearer "),
            Some(Credential::Prefixed(word)) => header("Authorization", word),
            Some(Credential::Header(name)) => header(name, ""),
            Some(Credential::Query(name)) => {
                url += &format!(
                    "{}{}={variable}",
                    if url.contains('?') { '&' } else { '?' },
                    uri::encode(name)
                );
                String::new()
            }
            Some(Credential::Basic) => {
                text::comment("The token is USER:PASSWORD in base64.")
                    + &header("Authorization", "Basic ")
            }
            None => {
                text::comment(
                    "The description names no credential. If the API needs one, it may be:",
                ) + "# "
                    + &header("Authorization", "Bearer ")
            }
        };
        let lists =
            operations.iter().map(|it| &it.value["security"]).chain([&document.root["security"]]);
        let several = lists
            .filter(|list| items(list).all(|it| members(it).count() > 1))
            .flat_map(items)
            .next();
        warnings.extend(several.map(|all| {
            let names = listed(members(all).map(|it| it.0));
            format!(
                "the API asks for {names} together, and only one is sent; add the others by hand"
            )
        }));
        let title = text::prose(&document.root["info"]["title"], 100);
        let mut toml = if title.is_empty() { title } else { text::comment(&title) };
        toml += &format!("[apis.{}]\nurl = {}\n{headers}", options.name, text::string(&url));
        Ok(Self { text: toml, warnings, scheme })
    }

    /// Whether an operation's parameter only repeats the API's credential.
    pub fn is_credential(&self, parameter: &Value) -> bool {
        self.scheme.is_some_and(|scheme| {
            scheme["in"] == parameter["in"]
                && name_of(scheme).eq_ignore_ascii_case(name_of(parameter))
        })
    }
}

/// Returns the base URL as the description has it, which may be relative to the description's own.
fn own_url(document: &Document) -> String {
    let root = &document.root;
    if document.is_swagger {
        let path =
            format!("/{}", root["basePath"].as_str().unwrap_or_default().trim_start_matches('/'));
        let Some(host) = root["host"].as_str().filter(|it| !it.is_empty()) else { return path };
        let only_plain = texts(&root["schemes"]).any(|it| it == "http")
            && texts(&root["schemes"]).all(|it| it != "https");
        let scheme = if root["schemes"].is_null() {
            ""
        } else if only_plain {
            "http:"
        } else {
            "https:"
        };
        return format!("{scheme}//{host}{path}");
    }
    // A credential must not go in the clear to a server that is also offered over TLS.
    let first = root["servers"][0]["url"].as_str().unwrap_or("/");
    let secure = first.replacen("http://", "https://", 1);
    let server =
        items(&root["servers"]).find(|it| it["url"] == *secure).unwrap_or(&root["servers"][0]);
    let url = server["url"].as_str().unwrap_or("/").to_owned();
    members(&server["variables"]).take(32).fold(url, |url, (name, variable)| {
        let default =
            variable["default"].as_str().map_or(variable["default"].to_string(), str::to_owned);
        text::line(&url.replace(&format!("{{{name}}}"), &text::line(&default, 200)), 2000)
    })
}

fn absolute(own: &str, source: Option<&Url>) -> Result<Url, String> {
    let parsed = match source {
        Some(source) => source.join(own),
        None if own.starts_with("//") => Url::parse(&format!("https:{own}")),
        None => Url::parse(own),
    };
    let url =
        parsed.ok().filter(|it| ["http", "https"].contains(&it.scheme()) && !own.contains('{'));
    let mut url = url.ok_or_else(|| {
        format!("its server, {}, is no whole URL; give the API's with --url", quoted(own))
    })?;
    // These would be the credentials of the download.
    _ = (url.set_username(""), url.set_password(None), url.set_query(None));
    Ok(url)
}

/// Chooses among the schemes that the description asks for, or among all if it asks for none.
fn credential<'a>(
    document: &'a Document,
    operations: &[Operation],
) -> Option<(Credential<'a>, &'a Value)> {
    let root = &document.root;
    let schemes = root.get("securityDefinitions").unwrap_or(&root["components"]["securitySchemes"]);
    let lists = operations.iter().map(|it| it.value.get("security").unwrap_or(&root["security"]));
    let asked: std::collections::HashSet<_> =
        lists.flat_map(items).flat_map(members).map(|it| it.0).collect();
    let candidates = members(schemes).filter_map(|(name, scheme)| {
        let scheme = document.resolve(scheme).ok()?;
        Some((!asked.contains(name), kind(scheme)?, scheme))
    });
    // Of two that are alike, the first is taken.
    let rank = |it: &Credential| match it {
        Credential::Bearer => 0,
        Credential::Prefixed(_) => 1,
        Credential::Header(_) => 2,
        Credential::Query(_) => 3,
        Credential::Basic => 4,
    };
    candidates.min_by_key(|it| (it.0, rank(&it.1))).map(|it| (it.1, it.2))
}

fn kind(scheme: &Value) -> Option<Credential<'_>> {
    let (name, http) =
        (name_of(scheme), scheme["scheme"].as_str().unwrap_or_default().to_lowercase());
    Some(match (scheme["type"].as_str()?, scheme["in"].as_str(), &*http) {
        ("oauth2" | "openIdConnect", ..) | ("http", _, "bearer") => Credential::Bearer,
        ("basic", ..) | ("http", _, "basic") => Credential::Basic,
        ("apiKey", Some("header"), _) if name.eq_ignore_ascii_case("authorization") => {
            // Swagger has no way to declare the word before a token, so only the prose can name it.
            let about = scheme["description"].as_str().unwrap_or_default();
            let is_named = |word: &&str| {
                ['"', '\'', '`']
                    .iter()
                    .any(|quote| about.contains(&format!("{quote}{}", word.trim_end())))
            };
            let words = ["Bearer ", "Token token=", "Token ", "token ", "ApiKey ", "Basic "];
            Credential::Prefixed(words.into_iter().find(is_named).unwrap_or("Bearer "))
        }
        ("apiKey", Some("header"), _) if is_header_name(name) => Credential::Header(name),
        ("apiKey", Some("query"), _) if !name.is_empty() => Credential::Query(name),
        _ => return None,
    })
}
