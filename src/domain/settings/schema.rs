//! The JSON Schema of `specorch.toml`, for editors.

use serde_json::{Map, Value, json};

use super::ANNOTATED_DEFAULTS;
use super::keys::ROOT;
use super::shape::{Key, Scalar, Shape, UNBOUNDED};

/// The schema of every key, with its type and default. It cannot express the rules for globs,
/// paths, URLs or several keys, so a file that matches it can still be invalid.
pub fn schema() -> Value {
    let defaults = toml::from_str(ANNOTATED_DEFAULTS).unwrap_or(Value::Null);
    let mut schema = Map::new();
    schema.insert("$schema".into(), json!("https://json-schema.org/draft/2020-12/schema"));
    schema.insert("title".into(), json!("specorch.toml"));
    if let Value::Object(root) = of_table(ROOT, &defaults) {
        schema.extend(root);
    }
    schema.into()
}

fn of_table(keys: &[Key], defaults: &Value) -> Value {
    let property = |key: &Key| {
        let default = &defaults[key.name];
        let mut schema = of_shape(&key.shape, default);
        schema["description"] = json!(key.about);
        if !default.is_null() && !default.is_object() {
            schema["default"] = default.clone();
        }
        (key.name.to_owned(), schema)
    };
    closed_object(keys.iter().map(property).collect())
}

fn closed_object(properties: Map<String, Value>) -> Value {
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn of_shape(shape: &Shape, default: &Value) -> Value {
    let list = |items: Value| json!({ "type": "array", "items": items });
    match shape {
        Shape::Scalar(scalar) => of_scalar(*scalar),
        Shape::Command => list(of_scalar(Scalar::Argument)),
        Shape::Commands => {
            list(json!({ "type": "array", "items": of_scalar(Scalar::Argument), "minItems": 1 }))
        }
        Shape::List(scalar) => list(of_scalar(*scalar)),
        Shape::Table(keys) => of_table(keys, default),
        Shape::Tables(keys) => list(of_table(keys, &Value::Null)),
        Shape::Children(names, keys) => closed_object(
            names.iter().map(|name| ((*name).to_owned(), of_table(keys, &Value::Null))).collect(),
        ),
        Shape::Headers => {
            json!({ "type": "object", "additionalProperties": of_scalar(Scalar::Variable) })
        }
    }
}

fn of_scalar(scalar: Scalar) -> Value {
    let matching = |pattern: &str| json!({ "type": "string", "pattern": pattern });
    match scalar {
        Scalar::Flag => json!({ "type": "boolean" }),
        Scalar::FlagOrName => json!({ "type": ["boolean", "string"] }),
        Scalar::Argument | Scalar::Subject => json!({ "type": "string" }),
        Scalar::Word(words) => json!({ "type": "string", "enum": words }),
        Scalar::Integer { min, max: UNBOUNDED } => {
            json!({ "type": "integer", "minimum": min })
        }
        Scalar::Integer { min, max } => {
            json!({ "type": "integer", "minimum": min, "maximum": max })
        }
        Scalar::Positive => json!({ "type": "number", "exclusiveMinimum": 0 }),
        Scalar::Duration { .. } => matching(r"^\s*([0-9.]+\s*[a-zA-Zµ]+\s*)+$"),
        Scalar::DurationOrOff => matching(r"^(off|\s*([0-9.]+\s*[a-zA-Zµ]+\s*)+)$"),
        Scalar::Size => matching(r"^\s*[0-9.]+\s*[a-zA-Z]+\s*$"),
        Scalar::Url => matching("^https?://"),
        Scalar::UrlOrVariable => matching(r"^(https?://|\$?[A-Za-z_][A-Za-z0-9_]*$)"),
        Scalar::Address => matching(":[0-9]+$"),
        Scalar::Variable => matching("^[A-Za-z_][A-Za-z0-9_]*$"),
        Scalar::CommandStart
        | Scalar::Name
        | Scalar::Glob
        | Scalar::Path
        | Scalar::ProjectDir
        | Scalar::ProjectFile => {
            json!({ "type": "string", "minLength": 1 })
        }
        Scalar::Shutdown => {
            json!({ "oneOf": [{ "type": "integer", "minimum": 1 }, { "const": "brutal_kill" }] })
        }
    }
}
