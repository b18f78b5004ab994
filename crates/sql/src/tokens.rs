//! Splits SQL into tokens with sqlparser, to tell a `:parameter` from the same text in a string or
//! a comment. The statement is not parsed, because the database decides what is valid.

use std::borrow::Cow;
use std::ops::Range;

use sqlparser::tokenizer::{Location, Token as Raw, Tokenizer};

use crate::dialect::Dialect;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    /// The text without the quotes of a name or the colon of a parameter.
    pub text: &'a str,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, a name or a number.
    Word,
    Parameter,
    String,
    /// One character of punctuation, `::`, or the start of an executable comment.
    Symbol,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    /// Like [`is`](Self::is), but false for a name in quotes.
    pub fn is_keyword(&self, text: &str) -> bool {
        self.is(text) && self.text.len() == self.span.len()
    }

    /// Whether this is the start of a comment whose text MySQL or MariaDB may run.
    pub fn starts_executable_comment(&self) -> bool {
        self.kind == Kind::Symbol && self.text.starts_with("/*")
    }
}

/// Returns the tokens without spaces and comments. A string or quoted name that is never closed
/// runs to the end, so that the database can report it.
pub fn tokens(sql: &str, dialect: Dialect) -> Vec<Token<'_>> {
    if dialect == Dialect::MySql {
        return crate::mysql::tokens(sql);
    }
    // Spaces are tokens too, so there is about one for every two bytes.
    let expected = (sql.len() / 2).min(1000);
    let (mut raw, mut tokens) = (Vec::with_capacity(expected), Vec::<Token>::new());
    let ending = Tokenizer::new(&dialect, &masked(sql)).tokenize_with_location_into_buf(&mut raw);
    let (mut chars, mut location) = (sql.char_indices(), Location::new(1, 1));
    let token = |kind, span: Range<usize>| Token { kind, text: &sql[span.clone()], span };
    for raw in raw {
        let start = chars.offset();
        while location != raw.span.end
            && let Some((_, c)) = chars.next()
        {
            location.column += 1;
            if c == '\n' {
                location = Location::new(location.line + 1, 1);
            }
        }
        let (end, text) = (chars.offset(), &sql[start..chars.offset()]);
        let whole = |kind| token(kind, start..end);
        match raw.token {
            Raw::Whitespace(_) => {}
            Raw::Word(word) if word.quote_style.is_some() => {
                tokens.push(Token { span: start..end, ..token(Kind::Word, start + 1..end - 1) });
            }
            Raw::Word(_) if starts_parameter(&tokens, sql, start, dialect) => {
                tokens.pop();
                tokens.push(Token { kind: Kind::Parameter, text, span: start - 1..end });
            }
            Raw::Word(_) | Raw::Number(..) => tokens.push(whole(Kind::Word)),
            Raw::Placeholder(_) if text.starts_with('$') => tokens.push(whole(Kind::Word)),
            Raw::DoubleColon => tokens.push(whole(Kind::Symbol)),
            _ if text.ends_with(['\'', '"', '$']) => tokens.push(whole(Kind::String)),
            Raw::HexStringLiteral(_) => tokens.push(token(Kind::Word, start..end)),
            _ => tokens.extend(text.char_indices().map(|(at, c)| {
                // The number in SQLite's `?1` is a word.
                let kind = if c.is_numeric() { Kind::Word } else { Kind::Symbol };
                token(kind, start + at..start + at + c.len_utf8())
            })),
        }
    }
    tokens.extend(ending.err().map(|_| token(Kind::String, chars.offset()..sql.len())));
    tokens
}

/// Whether the word at `start` follows the colon of a parameter. In PostgreSQL's `a[1:n]`, where
/// the colon touches the word before it, the colon makes a slice instead.
fn starts_parameter(before: &[Token], sql: &str, start: usize, dialect: Dialect) -> bool {
    before.last().is_some_and(|last| last.is_keyword(":") && last.span.end == start)
        && sql[start..].starts_with(char::is_alphabetic)
        && !(dialect.has_array_slices() && sql[..start - 1].ends_with(Dialect::is_in_name))
}

/// sqlparser rejects some valid SQL, such as `E'\xc3\xa9'` and `(row)._id`. Only the positions of
/// its tokens are used, so it gets a copy with a plain letter after each such `\` and `.`.
fn masked(sql: &str) -> Cow<'_, str> {
    if !sql.contains('\\') && !sql.contains("._") {
        return sql.into();
    }
    let pairs = std::iter::once(' ').chain(sql.chars()).zip(sql.chars());
    let mask = |(before, c): (char, char)| match (before, c) {
        ('\\', 'x' | 'u' | 'U' | '0'..='7') | ('.', '_') => 'z',
        _ => c,
    };
    pairs.map(mask).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn check(dialect: Dialect, sql: &str, expected: &[&str]) {
        let parameters =
            tokens(sql, dialect).into_iter().filter(|token| token.kind == Kind::Parameter);
        assert_eq!(parameters.map(|token| token.text).collect::<Vec<_>>(), expected, "{sql}");
    }

    #[test]
    fn only_real_parameters_count() {
        check(
            Dialect::Sqlite,
            "select ':a''s :b', \":c\", [:d], `:e` -- :f\n/* :g */ where x=:h and :i_2",
            &["h", "i_2"],
        );
        check(
            Dialect::Postgres,
            "select :a::text, x[1:n], x[:b], E'\\':c', $q$ $$ :d $q$, /* /* :e */ :f */ $1, :g",
            &["a", "b", "g"],
        );
    }

    #[test]
    fn unusual_but_valid_syntax_hides_no_parameter() {
        let sql = r"select E'\xc3\251\ud83d\ude00', (r)._id, U&'!0041\' uescape '!', 1_000, :a ||-- ':b
            :c </* :d */ :e, j ?| :f";
        check(Dialect::Postgres, sql, &["a", "c", "e", "f"]);
        check(Dialect::Sqlite, "select x'ff', '\\', :名前 /* :a", &["名前"]);
    }

    #[test]
    fn a_carriage_return_ends_a_comment_only_in_postgres() {
        check(Dialect::Postgres, "-- :a\r:b\n:c", &["b", "c"]);
        check(Dialect::Sqlite, "-- :a\r:b\n:c", &["c"]);
    }

    #[test]
    fn mysql_has_its_own_strings_and_comments() {
        let check = |sql, expected| check(Dialect::MySql, sql, expected);
        check(r#"'\':a', "\":b", '\\', :c, `\`, :d, `:e``:f`, 'a'':g'"#, &["c", "d"]);
        check("# :a\r:b\n:c -- :d\n1--:e --\t:f\n/* /* :g */ :h /**/ :i", &["c", "e", "h", "i"]);
        check("/*+ :a */ /*! :b */ /*M! :c */ @x:=:d, $$ :e $$, '", &["b", "c", "d", "e"]);
    }

    #[test]
    fn a_hexadecimal_number_is_one_word() {
        let [number] = &tokens("0x1F", Dialect::Sqlite)[..] else { panic!() };
        assert_eq!((number.kind, number.text), (Kind::Word, "0x1F"));
    }

    #[test]
    fn a_name_loses_only_its_own_quotes() {
        let names = tokens(r#""price[usd]" [size"] `a]`"#, Dialect::Sqlite);
        assert!(names.iter().map(|name| name.text).eq(["price[usd]", "size\"", "a]"]));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_gives_tokens_in_order(sql in r#"[:$'"eE\\/*\-\[\]` \naあ1]{0,30}"#) {
            for dialect in [Dialect::Sqlite, Dialect::Postgres, Dialect::MySql] {
                let tokens = tokens(&sql, dialect);
                prop_assert!(tokens.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
            }
        }
    }
}
