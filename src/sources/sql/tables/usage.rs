//! What the tools' SQL says about a file's columns: how it spells them, and which it computes with.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::config::{ColumnType, Table};
use crate::sources::sql::lexer::{self, Dialect, Kind, Token};

const NUMERIC_FUNCTIONS: [&str; 8] = ["sum", "total", "avg", "min", "max", "round", "abs", "cast"];
const NUMERIC_OPERATORS: [&str; 8] = ["+", "-", "*", "/", "%", "<", ">", "between"];

/// Names are held as their [`key`].
#[derive(Default)]
pub struct Usage {
    spellings: HashMap<String, Vec<String>>,
    computed: HashSet<String>,
    has_star: bool,
}

/// What is left of a name without its case, width, spaces and punctuation.
pub fn key(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The type that the config gives a header, and how it spells it.
pub fn declaration<'a>(table: &'a Table, header: &str) -> Option<(&'a String, &'a ColumnType)> {
    table.columns.iter().find(|(name, _)| key(name) == key(header))
}

impl Usage {
    pub fn of<'a>(statements: impl Iterator<Item = &'a str>) -> Self {
        let mut usage = Self::default();
        statements.for_each(|sql| usage.read(&lexer::tokens(sql, Dialect::Sqlite)));
        usage
    }

    pub fn knows(&self, table: &Table, header: &str) -> bool {
        self.spellings.contains_key(&key(header)) || declaration(table, header).is_some()
    }

    /// Whether a column's values can reach an answer.
    pub fn gives(&self, table: &Table, header: &str) -> bool {
        self.has_star || self.knows(table, header)
    }

    pub fn computes_with(&self, header: &str) -> bool {
        self.computed.contains(&key(header))
    }

    /// `Employee ID` is `employee_id`, unless the SQL or the config spells it otherwise.
    pub fn column_name(&self, table: &Table, header: &str) -> String {
        let header: String = header.nfkc().collect();
        let words = header.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let snake = words.collect::<Vec<_>>().join("_").to_lowercase();
        let is_a_name = !header.starts_with(char::is_uppercase)
            && header.chars().all(|c| c.is_alphanumeric() || c == '_');
        let plain = if is_a_name { header.clone() } else { snake };
        let spellings = self.spellings.get(&key(&header)).map_or(&[][..], Vec::as_slice);
        let in_sql =
            spellings.iter().find(|name| name.eq_ignore_ascii_case(&plain)).or(spellings.first());
        in_sql.or(declaration(table, &header).map(|(name, _)| name)).cloned().unwrap_or(plain)
    }

    fn read(&mut self, tokens: &[Token]) {
        let is_at = |at: usize, words: &[&str]| {
            tokens.get(at).is_some_and(|token| words.iter().any(|word| token.is(word)))
        };
        // For each open parenthesis, whether it holds what is added up or compared by size.
        let mut open = vec![false];
        let mut aliases = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let (before, is_numeric) = (at.wrapping_sub(1), open.last() == Some(&true));
            self.has_star |= token.is("*") && is_at(before, &["select", "distinct", ",", "."]);
            if token.is("(") {
                open.push(
                    is_numeric
                        || is_at(before, &NUMERIC_FUNCTIONS)
                        || is_at(before, &["coalesce", "ifnull"]),
                );
            } else if token.is(")") {
                open.pop();
            } else if let Some(level) = open.last_mut().filter(|_| is_at(at, &["order", "select"]))
            {
                *level = token.is("order");
            } else if token.kind == Kind::Word && is_at(before, &["as"]) {
                aliases.extend(
                    tokens
                        .get(at.wrapping_sub(2))
                        .map(|column| (key(column.text), key(token.text))),
                );
            } else if token.kind == Kind::Word {
                self.spellings.entry(key(token.text)).or_default().push(token.text.to_owned());
                // The operator may stand before a table's name, or be the first half of `>=`.
                let start = if is_at(before, &["."]) { at.wrapping_sub(3) } else { before };
                let start = if is_at(start, &["="]) { start.wrapping_sub(1) } else { start };
                if is_numeric
                    || is_at(start, &NUMERIC_OPERATORS)
                    || is_at(at + 1, &NUMERIC_OPERATORS)
                {
                    self.computed.insert(key(token.text));
                }
            }
        }
        for (column, alias) in aliases {
            if self.computed.contains(&alias) {
                self.computed.insert(column);
            }
        }
    }
}
