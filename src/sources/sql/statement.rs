//! A tool's SQL with numbered placeholders in place of its named parameters.

use super::lexer::{self, Dialect, Kind, Token};
use super::sqlite::Form;
use crate::config::{Fault, Report, Text};
use crate::declared;
use crate::registry::{self, Spec};

#[derive(Debug)]
pub struct Statement {
    pub source: Text,
    /// With no semicolon at its end.
    pub sql: String,
    /// What each placeholder is bound to.
    pub slots: Vec<Slot>,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub name: String,
    pub kind: registry::Kind,
    /// `:a is null` gets a slot of its own: it says nothing of the type, and PostgreSQL goes by the
    /// first use.
    pub is_null_test: bool,
}

impl Statement {
    pub fn new(source: &Text, dialect: Dialect, spec: &Spec, report: &mut Report) -> Option<Self> {
        let text = source.get_ref();
        let mut tokens = lexer::tokens(text, dialect);
        while tokens.pop_if(|token| token.is(";")).is_some() {}
        if tokens.is_empty() || tokens.iter().any(|token| token.is(";")) {
            return report
                .keep(Err(Fault::at(source, "this must be exactly one statement").focus(";")));
        }
        if let Some(other) = tokens.iter().find(|token| is_other_placeholder(token, dialect)) {
            let fault = Fault::at(source, "parameters are bound by name").focus(other.text);
            return report.keep(Err(fault.help("write `:name`")));
        }
        let (mut sql, mut slots, mut copied) = (String::new(), Vec::new(), 0);
        let mut is_whole = true;
        for (index, token) in
            tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Parameter)
        {
            let Some(param) = spec.params.iter().find(|param| param.name == token.text) else {
                report.add(declared::unknown_parameter(
                    source,
                    spec,
                    token.text,
                    &text[token.span.clone()],
                ));
                is_whole = false;
                continue;
            };
            let is_null_test = dialect == Dialect::Postgres
                && tokens.get(index + 1).is_some_and(|next| next.is("is"));
            let slot = Slot { name: param.name.clone(), kind: param.kind.clone(), is_null_test };
            if !slots.contains(&slot) {
                slots.push(slot.clone());
            }
            let number = slots.iter().position(|known| *known == slot)? + 1;
            let sign = if dialect == Dialect::Postgres { '$' } else { '?' };
            sql += &format!("{}{sign}{number}", &text[copied..token.span.start]);
            copied = token.span.end;
        }
        sql += &text[copied..tokens.last()?.span.end];
        is_whole.then(|| Self { source: source.clone(), sql, slots, form: Form::default() })
    }

    pub fn uses(&self, name: &str) -> bool {
        self.slots.iter().any(|slot| slot.name == name)
    }

    /// Whether a write leaves every row that is there as it is. It is a fault if this is not one
    /// write, whose rows the database counts.
    pub fn only_adds(&self, dialect: Dialect) -> Result<bool, Fault> {
        const WRITES: [&str; 5] = ["insert", "update", "delete", "replace", "merge"];
        let tokens = lexer::tokens(&self.sql, dialect);
        let is_any = |token: &Token, words: &[&str]| {
            token.text.len() == token.span.len() && words.iter().any(|word| token.is(word))
        };
        let (mut depth, mut verb) = (0, tokens.first().filter(|first| !first.is("with")));
        for pair in tokens.windows(2) {
            let (before, token) = (&pair[0], &pair[1]);
            depth += i32::from(before.is("(")) - i32::from(before.is(")"));
            if depth > 0
                && is_any(before, &["(", ")"])
                && is_any(token, &WRITES)
                && !token.is("replace")
            {
                let message = "a write inside another cannot be counted against `max_rows`";
                return Err(
                    Fault::at(&self.source, message).help("use a trigger for the second change")
                );
            }
            if depth == 0
                && before.is(")")
                && (is_any(token, &WRITES) || is_any(token, &["select", "values", "table"]))
            {
                verb = verb.or(Some(token));
            }
        }
        let verb = verb.filter(|verb| is_any(verb, &WRITES)).ok_or_else(|| {
            Fault::at(
                &self.source,
                "a tool with `writes = true` has one insert, update, delete or merge",
            )
        })?;
        let overwrites = |pair: &[Token]| {
            pair[0].is("or") && pair[1].is("replace") || pair[0].is("do") && pair[1].is("update")
        };
        Ok(verb.is("insert") && !tokens.windows(2).any(overwrites))
    }
}

fn is_other_placeholder(token: &Token, dialect: Dialect) -> bool {
    match token.kind {
        Kind::Word => token.text.starts_with('$') && token.text.len() == token.span.len(),
        Kind::Symbol => dialect == Dialect::Sqlite && ["?", "@", ":"].contains(&token.text),
        _ => false,
    }
}
