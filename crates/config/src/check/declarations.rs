//! Checks that databases, APIs and tools have their required keys, and that the names they refer to
//! exist. Their SQL, requests and templates are checked later, by the source crates.

use std::path::PathBuf;

use toolbooth_util::text::suggestion;

use super::Checker;
use crate::declarations;
use crate::{
    Api, ClientCredentials, Database, Diagnostic, Explore, Paging, ParamType, Secret, Severity,
    Spanned, Store, Text, TlsFiles, Tool,
};

/// The longest name that works in every client. Clients add a prefix of their own, and drop a tool
/// whose name is then over 64 characters.
pub const PORTABLE_NAME: usize = 40;

impl Checker {
    pub(super) fn database(&mut self, name: Text, raw: declarations::Database) -> Option<Database> {
        let store = match (raw.tables, raw.sqlite, raw.postgres, raw.mysql, raw.init) {
            (Some(tables), None, None, None, None) => Store::Tables(self.tables(tables)?),
            (None, Some(file), None, None, None) => Store::Sqlite { file: self.path(&file)?, init: None },
            (None, Some(file), None, None, Some(init)) => {
                let script = self.path(&init).map(|path| Spanned::new(init.span(), path));
                Store::Sqlite { file: self.path(&file)?, init: Some(script?) }
            }
            (None, None, None, Some(url), None) => {
                Store::MySql { url: self.secret(&url)?, base: self.report.folder_of(&url).into() }
            }
            (None, None, Some(url), None, None) => {
                Store::Postgres { url: self.secret(&url)?, base: self.report.folder_of(&url).into() }
            }
            _ => return self.refuse(
                &name,
                "a database has one of `tables`, `sqlite` (with or without `init`), `postgres` and `mysql`",
            ),
        };
        raw.explore.iter().for_each(|explore| self.explore(&name, explore));
        Some(Database { name, store, explore: raw.explore })
    }

    fn explore(&mut self, database: &Text, explore: &Explore) {
        self.public_name(Text::new(database.span(), format!("{database}_schema")));
        self.scopes(&explore.scopes);
        self.within(explore.max_rows.clone(), 1..=100_000);
        if explore.tables.get_ref().is_empty() {
            let diagnostic = Diagnostic::at(&explore.tables, "no table is listed");
            self.report.add(diagnostic.help("list some, or write [\"*\"] for all"));
        }
        for entry in explore.hide.iter().filter(|entry| !entry.get_ref().contains('.')) {
            self.report.add(Diagnostic::at(entry, "write this as table.column"));
        }
    }

    pub(super) fn api(&mut self, name: Text, api: declarations::Api) -> Option<Api> {
        let url = self.secret(&api.url);
        let expand = |(name, value)| Some((name, self.secret(&value)?));
        let headers: Vec<_> = api.headers.into_iter().map(expand).collect();
        let oauth = api.oauth.map(|oauth| {
            let [token_url, client_id, client_secret] =
                [&oauth.token_url, &oauth.client_id, &oauth.client_secret]
                    .map(|it| self.secret(it));
            let (scopes, audience) = (oauth.scopes, oauth.audience);
            Some(ClientCredentials {
                token_url: token_url?,
                client_id: client_id?,
                client_secret: client_secret?,
                scopes,
                audience,
            })
        });
        let tls = api.tls.map_or(Some(TlsFiles::default()), |tls| self.tls_files(&name, tls))?;
        let (headers, oauth) = (
            headers.into_iter().collect::<Option<_>>()?,
            oauth.map_or(Some(None), |it| it.map(Some))?,
        );
        Some(Api { name, url: url?, headers, oauth, tls })
    }

    fn tls_files(&mut self, api: &Text, tls: declarations::ApiTls) -> Option<TlsFiles> {
        let ca = tls.ca.map_or(Some(None), |ca| self.path(&ca).map(Some))?;
        match (tls.cert, tls.key) {
            (Some(cert), Some(key)) => {
                Some(TlsFiles { ca, identity: Some([self.path(&cert)?, self.path(&key)?]) })
            }
            (None, None) => Some(TlsFiles { ca, identity: None }),
            _ => self.refuse(api, "a client certificate needs both `tls.cert` and `tls.key`"),
        }
    }

    /// Checks the keys that only some API tools may have, and expands the variables of headers.
    fn api_tool(&mut self, tool: &mut Tool) {
        let mut refuse = |span: Option<_>, message: &str| {
            span.into_iter().for_each(|span| self.report.add(Diagnostic::over(span, message)));
        };
        let lookup = tool.lookup.as_ref().map(Spanned::span);
        refuse(lookup.clone().filter(|_| !tool.writes), "only a write to an API has a `lookup`");
        refuse(
            tool.lookup_pick.as_ref().filter(|_| lookup.is_none()).map(Spanned::span),
            "there is no `lookup`",
        );
        let is_whole = |paging: &Paging| match paging {
            Paging { cursor: Some(_), next: Some(next), page: None, offset: None } => {
                next.starts_with('/')
            }
            Paging { cursor: None, next: None, page, offset } => page.is_some() != offset.is_some(),
            _ => false,
        };
        refuse(
            tool.paging
                .as_ref()
                .filter(|it| tool.writes || !is_whole(it.get_ref()))
                .map(Spanned::span),
            "`paging` is for a read, and has `page`, or `offset`, or `cursor` and the JSON pointer `next`",
        );
        for value in tool.headers.values_mut() {
            if let Some(Secret(expanded)) = self.secret(value) {
                *value = expanded;
            }
        }
    }

    /// Checks a tool. `databases` and `apis` hold all declared names, including invalid entries.
    pub(super) fn tool(
        &mut self,
        name: Text,
        mut tool: Tool,
        databases: &[&str],
        apis: &[&str],
    ) -> Option<(Text, Tool)> {
        let name = self.public_name(name);
        let for_sql = [tool.sql.as_ref().map(Spanned::span)];
        let is_for_api = |param: &crate::Param| {
            [ParamType::Object, ParamType::Json].contains(&param.kind)
                || param.join.is_some()
                || !param.properties.is_empty()
        };
        let for_apis = [
            tool.request.as_ref().map(Spanned::span),
            tool.query.as_ref().map(Spanned::span),
            tool.body.as_ref().map(Spanned::span),
            tool.form.as_ref().map(Spanned::span),
            tool.headers.keys().next().map(Spanned::span),
            tool.paging.as_ref().map(Spanned::span),
            tool.error_when.as_ref().map(Spanned::span),
            tool.lookup_pick.as_ref().map(Spanned::span),
            tool.params.iter().find(|(_, param)| is_for_api(param)).map(|(name, _)| name.span()),
            tool.pick.as_ref().map(Spanned::span),
            tool.fields.as_ref().map(Spanned::span),
        ];
        let source_keys = (&tool.database, &tool.sql, &tool.api, &tool.request);
        let (kind, source, known, foreign) = match source_keys {
            (Some(database), Some(_), None, _) => ("database", database, databases, &for_apis[..]),
            (None, _, Some(api), Some(_)) => ("API", api, apis, &for_sql[..]),
            _ => {
                let message = "a tool has either `database` and `sql`, or `api` and `request`";
                return self.refuse(&name?, message);
            }
        };
        for span in foreign.iter().flatten() {
            let message = format!("this key means nothing to a tool of this {kind}");
            self.report.add(Diagnostic::over(span.clone(), message));
        }
        self.is_declared(kind, source, known);
        let for_writes = [
            tool.refuse.as_ref().map(Spanned::span),
            tool.confirm.as_ref().map(Spanned::span),
            tool.done.as_ref().map(Spanned::span),
        ];
        for span in for_writes.into_iter().flatten().filter(|_| !tool.writes) {
            let message = "this key means nothing to a tool that only reads";
            self.report.add(Diagnostic::over(span, message).help("add `writes = true`"));
        }
        if let Some(name) = name.as_ref().filter(|_| tool.writes && tool.returns.is_some()) {
            let message = "`returns` means nothing to a write; `max_rows` bounds it";
            self.report.add(Diagnostic::at(name, message));
        }
        match (&tool.sql, tool.statements().len()) {
            (Some(sql), 0) => return self.refuse(sql, "this list has no statement"),
            (Some(sql), 2..) if !tool.writes => {
                return self.refuse(sql, "only a tool with `writes = true` has several statements");
            }
            _ => {}
        }
        if tool.api.is_some() {
            self.api_tool(&mut tool);
        }
        self.scopes(&tool.scopes);
        self.within(tool.max_rows.clone(), 1..=100_000);
        Some((name?, tool))
    }

    /// Returns whether a name is among the `known` ones, and reports an error if it is not.
    pub(super) fn is_declared(&mut self, kind: &str, name: &Text, known: &[&str]) -> bool {
        let is_known = known.contains(&name.get_ref().as_str());
        if !is_known {
            let help = suggestion(name.get_ref(), known.iter().copied());
            self.report
                .add(Diagnostic::at(name, format!("there is no {kind} `{name}`")).help(help));
        }
        is_known
    }

    /// Validates the name of a tool, prompt or toolset, and warns if some clients would drop it.
    pub(super) fn public_name(&mut self, name: Text) -> Option<Text> {
        let text = name.get_ref();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !(1..=128).contains(&text.len()) || !text.chars().all(is_allowed) {
            let message = "this name must be 1 to 128 ASCII letters, digits, `_` and `-`";
            return self.refuse(&name, message);
        }
        if text.len() > PORTABLE_NAME
            || text.contains('.')
            || text.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        {
            let message = format!(
                "some clients drop a name that has a dot, or over {PORTABLE_NAME} characters, or no letter at its start"
            );
            self.report.add(Diagnostic::at(&name, message).severity(Severity::Warning));
        }
        Some(name)
    }

    pub(super) fn path(&mut self, path: &Text) -> Option<PathBuf> {
        let base = self.report.folder_of(path).to_owned();
        self.expanded(path, |path| {
            std::path::absolute(toolbooth_util::name::on_disk(&base.join(path)))
                .map_err(|error| error.to_string())
        })
    }

    pub(super) fn secret(&mut self, text: &Text) -> Option<Secret> {
        self.expanded(text, |value| Ok(Secret(Spanned::new(text.span(), value.trim().to_owned()))))
    }

    pub(super) fn refuse<T, P>(&mut self, place: &Spanned<P>, message: &str) -> Option<T> {
        self.report.record(Err(Diagnostic::at(place, message)))
    }
}
