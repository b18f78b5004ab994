//! A tool's SQL with numbered placeholders in place of its named parameters.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use toolbooth_config::{Diagnostic, Report, Text};
use toolbooth_registry::{self as registry, Spec};
use toolbooth_toolkit::declared;

use super::dialect::Dialect;
use super::sqlite::QueryTiming;
use super::tokens::{Kind, Token, tokens};

#[derive(Debug)]
pub struct Statement {
    /// A number that no other statement of this process has.
    pub id: u64,
    pub source: Text,
    /// The SQL that is sent to the database, with no trailing semicolon.
    pub sql: String,
    /// The parameter that each placeholder is bound to, in the order of their numbers.
    pub slots: Vec<Slot>,
    pub timing: QueryTiming,
    /// For SQLite: the statement requoted so that a misspelt double-quoted name is an error.
    pub strict_sql: Option<String>,
    /// For PostgreSQL: whether the server could not infer the types of its string arguments.
    pub needs_text_types: AtomicBool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub name: String,
    pub kind: registry::Kind,
    pub is_claim: bool,
    /// Whether it is no parameter, but a column that an earlier statement of the write returns.
    pub is_returned: bool,
    /// Whether this use is a test such as `:a is null`. It gets its own slot, because PostgreSQL
    /// infers a parameter's type from its first use, and a null test implies no type.
    pub is_null_test: bool,
}

impl Statement {
    pub fn new(source: &Text, dialect: Dialect, spec: &Spec, report: &mut Report) -> Option<Self> {
        Self::read(source, dialect, spec, false, report)
    }

    /// Like [`new`](Self::new), but takes any other `:name` for a returned column.
    pub fn later(
        source: &Text,
        dialect: Dialect,
        spec: &Spec,
        report: &mut Report,
    ) -> Option<Self> {
        Self::read(source, dialect, spec, true, report)
    }

    fn read(
        source: &Text,
        dialect: Dialect,
        spec: &Spec,
        is_later: bool,
        report: &mut Report,
    ) -> Option<Self> {
        let text = source.get_ref();
        let mut tokens = tokens(text, dialect);
        while tokens.pop_if(|token| token.is(";")).is_some() {}
        if tokens.is_empty() || tokens.iter().any(|token| token.is(";")) {
            let diagnostic = Diagnostic::at(source, "this must be exactly one statement");
            return report.record(Err(diagnostic.focus(";")));
        }
        if let Some(other) = tokens.iter().find(|token| is_other_placeholder(token, dialect)) {
            let diagnostic =
                Diagnostic::at(source, "parameters are bound by name").focus(other.text);
            return report.record(Err(diagnostic.help("write `:name`")));
        }
        if let Some(comment) = tokens.iter().find(|token| token.starts_executable_comment()) {
            let message = "whether this comment is run depends on the server and its version";
            let diagnostic = Diagnostic::at(source, message).focus(comment.text);
            return report.record(Err(diagnostic.help("write its SQL without the comment")));
        }
        let (mut placeholders, mut slots) = (Vec::new(), Vec::new());
        let mut is_valid = true;
        let parameters = tokens.iter().enumerate().filter(|(_, it)| it.kind == Kind::Parameter);
        for (index, token) in parameters {
            let param = spec.params.iter().find(|param| param.name == token.text);
            if param.is_none() && !is_later {
                let written = &text[token.span.clone()];
                report.add(declared::unknown_parameter(source, spec, token.text, written));
                is_valid = false;
                continue;
            }
            let is_null_test = dialect.infers_parameter_types()
                && tokens.get(index + 1).is_some_and(|next| next.is("is"));
            let slot = Slot {
                name: token.text.into(),
                kind: param.map_or(registry::Kind::String, |param| param.kind.clone()),
                is_claim: param.is_some_and(|param| param.claim.is_some()),
                is_returned: param.is_none(),
                is_null_test,
            };
            if !slots.contains(&slot) || !dialect.numbers_placeholders() {
                slots.push(slot.clone());
            }
            let number = slots.iter().position(|known| *known == slot)? + 1;
            placeholders.push((token.span.clone(), dialect.placeholder(number)));
        }
        let sql = spliced(&text[..tokens.last()?.span.end], placeholders);
        let may_misread = dialect.has_double_quoted_strings() && sql.contains('"');
        let strict_sql = may_misread.then(|| with_backticks(&sql)).flatten();
        is_valid.then(|| Self { slots, strict_sql, ..Self::without_parameters(source, sql) })
    }

    /// Wraps internally generated SQL. Its errors are reported at `source`.
    pub fn without_parameters(source: &Text, sql: String) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (slots, timing, strict_sql, needs_text_types) = Default::default();
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self { id, source: source.clone(), sql, slots, timing, strict_sql, needs_text_types }
    }

    /// Returns a statement that has the same placeholders in other SQL.
    pub fn with_sql(&self, sql: String) -> Self {
        Self { slots: self.slots.clone(), ..Self::without_parameters(&self.source, sql) }
    }

    pub fn has_claims(&self) -> bool {
        self.slots.iter().any(|slot| slot.is_claim)
    }

    pub fn uses(&self, name: &str) -> bool {
        self.slots.iter().any(|slot| slot.name == name)
    }

    /// Returns the PostgreSQL text, renumbered to follow a statement that has `taken` placeholders.
    pub fn sql_after(&self, taken: usize) -> String {
        let tokens = tokens(&self.sql, Dialect::Postgres);
        let placeholders =
            tokens.iter().filter(|token| is_other_placeholder(token, Dialect::Postgres));
        let renumbered = placeholders.filter_map(|token| {
            let number: usize = token.text[1..].parse().ok()?;
            Some((token.span.clone(), Dialect::Postgres.placeholder(taken + number)))
        });
        spliced(&self.sql, renumbered)
    }
}

/// Replaces the double quotes around names with backticks, which SQLite never reads as a string.
/// Returns `None` if the SQL has no double-quoted name.
fn with_backticks(sql: &str) -> Option<String> {
    let requoted = tokens(sql, Dialect::Sqlite).into_iter().filter_map(|Token { span, .. }| {
        let name = sql[span.clone()].strip_prefix('"')?.strip_suffix('"')?;
        Some((span, format!("`{}`", name.replace("\"\"", "\"").replace('`', "``"))))
    });
    Some(spliced(sql, requoted)).filter(|requoted| requoted != sql)
}

/// Returns the text with each span replaced. The spans must be in ascending order.
pub fn spliced(text: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        result.extend([&text[copied..span.start], &replacement]);
        copied = span.end;
    }
    result + &text[copied..]
}

fn is_other_placeholder(token: &Token, dialect: Dialect) -> bool {
    match token.kind {
        Kind::Word if dialect.numbers_placeholders() => {
            token.text.starts_with('$') && token.text.len() == token.span.len()
        }
        Kind::Symbol => dialect.starts_placeholder(token.text),
        _ => false,
    }
}
