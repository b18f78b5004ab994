//! Parameters. One declaration gives both the published schema and the check, so they cannot differ.

use serde_json::{Map, Value, json};

use super::{Spec, ToolError};
use crate::wording::{clipped, listed, nearest, quoted, suggestion};

/// Up to here a double holds every integer exactly.
const EXACT_IN_A_DOUBLE: f64 = 9_007_199_254_740_991.0;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub description: String,
    pub kind: Kind,
    pub optional: bool,
    pub default: Option<Value>,
    /// The only values allowed, unless empty.
    pub choices: Vec<String>,
    pub minimum: Option<i64>,
    pub maximum: Option<i64>,
    /// In characters.
    pub max_length: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    String,
    Integer,
    Boolean,
    Array(Box<Kind>),
}

/// Arguments that fit a tool's parameters, with defaults filled in.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Map<String, Value>);

impl Spec {
    /// A flat JSON Schema: some clients reject references and unions.
    pub fn input_schema(&self) -> Value {
        let properties: Map<_, _> =
            self.params.iter().map(|param| (param.name.clone(), param.schema())).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if self.params.iter().any(|param| !param.optional) {
            let required = self.params.iter().filter(|param| !param.optional);
            schema["required"] = required.map(|param| &*param.name).collect();
        }
        schema
    }

    /// Returns the checked arguments, and the names of those that were ignored.
    pub fn validate(
        &self,
        mut input: Map<String, Value>,
    ) -> Result<(Arguments, Vec<String>), ToolError> {
        let given: Vec<_> = self.params.iter().map(|param| input.remove(&param.name)).collect();
        let names = || self.params.iter().map(|param| &*param.name);
        // Ignoring a misspelt filter would give a wrong answer that looks right.
        if let Some((slip, name)) = input.keys().find_map(|key| Some((key, nearest(key, names())?)))
        {
            let message = format!("Unknown argument {}: did you mean `{name}`?", quoted(slip));
            return Err(ToolError::invalid(message));
        }
        let mut checked = Map::new();
        for (param, value) in self.params.iter().zip(given) {
            match value.filter(|value| !value.is_null()).or_else(|| param.default.clone()) {
                Some(value) => drop(checked.insert(param.name.clone(), param.check(value)?)),
                None if param.optional => {}
                None => {
                    return Err(ToolError::invalid(format!(
                        "The argument `{}` is missing. `{}` takes {}.",
                        param.name,
                        self.name,
                        listed(names())
                    )));
                }
            }
        }
        let ignored = input.keys().take(8).map(|name| clipped(name, 40).into_owned()).collect();
        Ok((Arguments(checked), ignored))
    }
}

impl Param {
    /// A required parameter with no constraints.
    pub fn new(name: impl Into<String>, kind: Kind, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            kind,
            optional: false,
            default: None,
            choices: Vec::new(),
            minimum: None,
            maximum: None,
            max_length: None,
        }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self.optional() }
    }

    fn schema(&self) -> Value {
        let mut schema = self.kind.schema();
        let keywords = [
            ("description", Some(json!(self.description))),
            ("default", self.default.clone()),
            ("enum", (!self.choices.is_empty()).then(|| json!(self.choices))),
            ("minimum", self.minimum.map(Value::from)),
            ("maximum", self.maximum.map(Value::from)),
            ("maxLength", self.max_length.map(Value::from)),
        ];
        for (keyword, value) in keywords {
            if let Some(value) = value {
                schema[keyword] = value;
            }
        }
        schema
    }

    fn check(&self, value: Value) -> Result<Value, ToolError> {
        let fault = |rule: String| ToolError::invalid(format!("`{}` {rule}", self.name));
        let value = self
            .kind
            .convert(value)
            .ok_or_else(|| fault(format!("must be {}.", self.kind.noun())))?;
        if let Some(number) = value.as_i64() {
            if let Some(minimum) = self.minimum.filter(|minimum| number < *minimum) {
                return Err(fault(format!("must be at least {minimum}.")));
            }
            if let Some(maximum) = self.maximum.filter(|maximum| number > *maximum) {
                return Err(fault(format!("must be at most {maximum}.")));
            }
        }
        if let Some(text) = value.as_str() {
            if let Some(most) = self.max_length.filter(|most| text.chars().count() > *most) {
                return Err(fault(format!("must be at most {most} characters long.")));
            }
            if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == text) {
                let cure = suggestion(text, self.choices.iter().map(String::as_str));
                return Err(fault(format!("cannot be {}: {cure}", quoted(text))));
            }
        }
        Ok(value)
    }
}

impl Kind {
    fn schema(&self) -> Value {
        match self {
            Self::String => json!({"type": "string"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::Array(items) => json!({"type": "array", "items": items.schema()}),
        }
    }

    fn noun(&self) -> String {
        match self {
            Self::String => "a string".into(),
            Self::Integer => "an integer".into(),
            Self::Boolean => "true or false".into(),
            Self::Array(items) => format!("an array whose every item is {}", items.noun()),
        }
    }

    /// The value as this kind, where nothing is lost: models and shells send numbers as strings.
    fn convert(&self, value: Value) -> Option<Value> {
        match (self, value) {
            (Self::String, value @ Value::String(_)) | (Self::Boolean, value @ Value::Bool(_)) => {
                Some(value)
            }
            (Self::String, Value::Number(number)) if !number.is_f64() => {
                Some(number.to_string().into())
            }
            (Self::Integer, Value::Number(number)) => {
                let whole = |x: &f64| x.fract() == 0.0 && x.abs() <= EXACT_IN_A_DOUBLE;
                number
                    .as_i64()
                    .or_else(|| Some(number.as_f64().filter(whole)? as i64))
                    .map(Value::from)
            }
            (Self::Array(kind), Value::Array(items)) => {
                items.into_iter().map(|item| kind.convert(item)).collect()
            }
            (_, Value::String(text)) => {
                let parsed = serde_json::from_str::<Value>(&text).ok()?;
                self.convert(Some(parsed).filter(|parsed| !parsed.is_string())?)
            }
            _ => None,
        }
    }
}

impl Arguments {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// An integer argument that is not negative.
    pub fn count(&self, name: &str) -> Option<usize> {
        self.get(name)?.as_u64().map(|count| usize::try_from(count).unwrap_or(usize::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(kind: Kind, input: Value, expected: Option<Value>) {
        assert_eq!(kind.convert(input.clone()), expected, "{input} as {kind:?}");
    }

    #[test]
    fn values_are_converted_only_when_nothing_is_lost() {
        let strings = || Kind::Array(Box::new(Kind::String));
        check(Kind::Integer, json!("5"), Some(json!(5)));
        check(Kind::Integer, json!(5.0), Some(json!(5)));
        check(Kind::Integer, json!("9007199254740993"), Some(json!(9_007_199_254_740_993_i64)));
        check(Kind::Integer, json!("5.5"), None);
        check(Kind::Integer, json!(1e300), None);
        check(Kind::Integer, json!(u64::MAX), None);
        check(Kind::Integer, json!(true), None);
        check(Kind::Boolean, json!("false"), Some(json!(false)));
        check(Kind::Boolean, json!(0), None);
        check(Kind::String, json!(404), Some(json!("404")));
        check(Kind::String, json!(1.10), None);
        check(strings(), json!(r#"["a"]"#), Some(json!(["a"])));
        check(strings(), json!([["a"]]), None);
    }
}
