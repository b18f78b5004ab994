//! A JSON object read one level deep, whose values stay unparsed until they are asked for.

use std::borrow::Cow;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Every error is a cause that names the member; the caller chooses the error code.
#[derive(Debug, Default)]
pub struct Object<'a>(Vec<(Text<'a>, &'a RawValue)>);

#[derive(Debug, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Object<'a> {
    /// `what` names the value in an error.
    pub fn parse(raw: &'a RawValue, what: impl Display) -> Result<Self, String> {
        if !raw.get().starts_with('{') {
            return Err(format!("{what} must be an object"));
        }
        Self::read(raw.get()).map_err(|error| format!("{what} has a bad name: {error}"))
    }

    pub(super) fn read(json: &'a str) -> serde_json::Result<Self> {
        crate::exact::members(json).map(Self)
    }

    /// A member, even a null one. A repeated name is refused, since a proxy may have read the other.
    pub fn member(&self, name: &str) -> Result<Option<&'a RawValue>, String> {
        let mut values = self.0.iter().filter(|(key, _)| key.0 == name).map(|(_, value)| *value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(format!("`{name}` is given twice")),
        }
    }

    /// A member, where null counts as absent.
    pub fn get(&self, name: &str) -> Result<Option<&'a RawValue>, String> {
        Ok(self.member(name)?.filter(|value| value.get() != "null"))
    }

    pub fn string(&self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let read = |raw: &'a RawValue| match raw
            .get()
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(text) if !text.contains('\\') => Ok(Text(text.into())),
            _ => Text::deserialize(raw),
        };
        let text = self.get(name)?.map(read).transpose();
        Ok(text.map_err(|_| format!("`{name}` must be a string"))?.map(|text| text.0))
    }

    pub fn required_string(&self, name: &str) -> Result<Cow<'a, str>, String> {
        self.string(name)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    /// A member that is false if absent.
    pub fn flag(&self, name: &str) -> Result<bool, String> {
        let flag = self.get(name)?.map_or(Ok(false), bool::deserialize);
        flag.map_err(|_| format!("`{name}` must be true or false"))
    }

    pub fn object(&self, name: &str) -> Result<Option<Self>, String> {
        self.get(name)?.map(|raw| Self::parse(raw, format_args!("`{name}`"))).transpose()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &*key.0)
    }
}
