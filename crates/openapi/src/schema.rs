//! Reads a JSON Schema as one type, through its references, `allOf` and unions.

use std::collections::HashSet;

use serde_json::Value;
use toolbooth_util::json::{items, members, texts};

use super::document::Document;

/// The most objects that may make up one schema, and how deep unions may be within unions.
const MAX_PARTS: usize = 2000;
const MAX_UNIONS: usize = 8;

#[derive(Default)]
pub struct Schema<'a> {
    /// The objects that all apply to the value. For a keyword, the first that has it counts.
    parts: Vec<&'a Value>,
    /// The forms of which the value has one.
    variants: Vec<Schema<'a>>,
}

pub struct Member<'a> {
    pub name: &'a str,
    /// Its schemas, which all apply unless `is_union` is set.
    schemas: Vec<&'a Value>,
    is_union: bool,
    pub is_required: bool,
}

impl<'a> Schema<'a> {
    pub fn new(document: &'a Document, value: &'a Value) -> Result<Self, String> {
        Self::read(document, &[value], 0, &mut 0)
    }

    fn read(
        document: &'a Document,
        values: &[&'a Value],
        depth: usize,
        count: &mut usize,
    ) -> Result<Self, String> {
        let (mut schema, mut seen) = (Self::default(), HashSet::new());
        let mut pending: Vec<_> = values.iter().rev().copied().collect();
        while let Some(part) = pending.pop() {
            *count += 1;
            if *count > MAX_PARTS {
                return Err("it has a schema of too many parts".into());
            }
            if seen.insert(std::ptr::from_ref(part)) {
                schema.parts.push(part);
                pending.extend(part["allOf"].as_array().into_iter().flatten().rev());
                pending.extend(document.referred(part)?);
            }
        }
        // A parent that lists its children, which in turn extend it, adds nothing to a child.
        let unions = schema.parts.iter().flat_map(|part| [&part["oneOf"], &part["anyOf"]]);
        let is_own = |union: &&Value| {
            let is_seen = |it: &Value| seen.contains(&std::ptr::from_ref(it));
            union.is_array() && !items(union).any(|it| document.resolve(it).is_ok_and(is_seen))
        };
        let variants: Vec<_> = unions.filter(is_own).flat_map(items).collect();
        for variant in variants.into_iter().filter(|_| depth < MAX_UNIONS) {
            schema.add_variant(Self::read(document, &[variant], depth + 1, count)?);
        }
        Ok(schema)
    }

    /// Null, and a choice of nothing but the empty text, only clear a value.
    fn add_variant(&mut self, variant: Self) {
        let only_clears = variant.choices().is_some_and(|it| it.iter().all(|it| **it == ""));
        if variant.kind() != Some("null") && !only_clears {
            self.variants.push(variant);
        }
    }

    /// Returns a keyword's value, or null.
    pub fn get(&self, keyword: &str) -> &'a Value {
        let own = self.parts.iter().find_map(|part| part.get(keyword));
        match (own, &self.forms()[..]) {
            (Some(value), _) => value,
            (None, [only]) => only.get(keyword),
            // Several lists are taken for the first of them.
            (None, [first, ..]) if keyword == "items" => first.get(keyword),
            _ => &Value::Null,
        }
    }

    /// Returns its description, or else that of one of its variants.
    pub fn description(&self) -> &'a Value {
        let mut all = [self].into_iter().chain(&self.variants).map(|it| it.get("description"));
        all.find(|it| it.is_string()).unwrap_or(&Value::Null)
    }

    /// Returns the name of the type. Of several, it is the first.
    pub fn kind(&self) -> Option<&'a str> {
        let declared = self.parts.iter().find_map(|part| {
            part["type"].as_str().or_else(|| texts(&part["type"]).min_by_key(|it| *it == "null"))
        });
        let has = |keyword: &str| self.parts.iter().any(|part| part.get(keyword).is_some());
        let of_choices = || match self.own_choices()?.first()? {
            Value::Bool(_) => Some("boolean"),
            Value::Number(_) => Some("number"),
            _ => Some("string"),
        };
        declared
            .or((has("properties") || has("additionalProperties")).then_some("object"))
            .or(has("items").then_some("array"))
            .or_else(of_choices)
            .or_else(|| self.variants.iter().find_map(Self::kind))
    }

    /// Whether it takes both text and numbers, or the like.
    pub fn has_several_scalars(&self) -> bool {
        let declared = self.parts.iter().flat_map(|part| texts(&part["type"]));
        let all = declared.chain(self.variants.iter().filter_map(Self::kind));
        let scalars = all.filter(|it| ["string", "integer", "number", "boolean"].contains(it));
        scalars.collect::<HashSet<_>>().len() > 1
    }

    /// Returns the variants that have the chosen type.
    fn forms(&self) -> Vec<&Self> {
        let kind = self.kind();
        self.variants.iter().filter(|it| it.kind().is_none_or(|it| Some(it) == kind)).collect()
    }

    fn own_choices(&self) -> Option<Vec<&'a Value>> {
        let listed = self.parts.iter().find_map(|part| match part.get("const") {
            Some(only) => Some(std::slice::from_ref(only)),
            None => part["enum"].as_array().map(Vec::as_slice),
        });
        Some(listed?.iter().filter(|it| !it.is_null()).collect())
    }

    /// Returns the only values that it takes, if it lists them.
    pub fn choices(&self) -> Option<Vec<&'a Value>> {
        self.own_choices().or_else(|| {
            let lists: Option<Vec<_>> = self.forms().into_iter().map(Self::choices).collect();
            lists.filter(|it| !it.is_empty()).map(|lists| lists.concat())
        })
    }

    /// Whether an object may have members other than those that it lists.
    pub fn is_open(&self) -> bool {
        let allows = |part: &&Value| {
            part.get("additionalProperties").is_some_and(|it| it != false)
                || part.get("patternProperties").is_some()
        };
        self.parts.iter().any(allows) || self.forms().into_iter().any(Self::is_open)
    }

    /// Returns the members of all its forms. One is required only if every form requires it.
    pub fn members(&self) -> Vec<Member<'a>> {
        let (mut all, required) = (Vec::<Member>::new(), self.required());
        let mut places = std::collections::HashMap::new();
        for (name, schema, is_union) in self.properties() {
            let at = *places.entry(name).or_insert(all.len());
            if at == all.len() {
                let is_required = required.contains(name);
                all.push(Member { name, schemas: Vec::new(), is_union, is_required });
            }
            if all[at].is_union == is_union {
                all[at].schemas.push(schema);
            }
        }
        all
    }

    /// The flag says that the property comes from a variant.
    fn properties(&self) -> Vec<(&'a str, &'a Value, bool)> {
        let own = self.parts.iter().flat_map(|part| members(&part["properties"]));
        let of_forms = self.forms().into_iter().flat_map(Self::properties);
        let own = own.map(|(name, schema)| (name, schema, false));
        own.chain(of_forms.map(|(name, schema, _)| (name, schema, true))).collect()
    }

    fn required(&self) -> HashSet<&'a str> {
        let shared = self.forms().into_iter().map(Self::required).reduce(|a, b| &a & &b);
        let own = self.parts.iter().flat_map(|part| texts(&part["required"]));
        own.chain(shared.unwrap_or_default()).collect()
    }
}

impl<'a> Member<'a> {
    pub fn schema(&self, document: &'a Document) -> Result<Schema<'a>, String> {
        if !self.is_union || self.schemas.len() == 1 {
            return Schema::read(document, &self.schemas, 0, &mut 0);
        }
        let (mut union, mut count) = (Schema::default(), 0);
        for schema in &self.schemas {
            union.add_variant(Schema::read(document, &[schema], 1, &mut count)?);
        }
        Ok(union)
    }

    /// Returns the description that the first of its schemas has.
    pub fn description(&self) -> &'a Value {
        self.schemas.iter().find_map(|it| it.get("description")).unwrap_or(&Value::Null)
    }
}
