//! Rewrites a JSON Schema in the subset that OpenAI's structured outputs accept.

use serde_json::Value;

/// Makes every object closed and all its keys required. `None` if there is an object with free
/// keys, which the subset cannot describe.
pub fn strict(mut schema: Value) -> Option<Value> {
    let fields = schema.as_object_mut()?;
    for keyword in ["default", "format"] {
        fields.shift_remove(keyword);
    }
    if let Some(value) = fields.shift_remove("const") {
        fields.insert("enum".into(), vec![value].into());
    }
    if let Some(choices) = fields.shift_remove("oneOf").or_else(|| fields.shift_remove("anyOf")) {
        let choices = choices.as_array()?.iter().cloned().map(strict);
        fields.insert("anyOf".into(), choices.collect::<Option<_>>()?);
    }
    if let Some(items) = fields.get_mut("items") {
        *items = strict(items.take())?;
    }
    if fields.get("additionalProperties").is_some_and(|free| free != false) {
        return None;
    }
    if let Some(properties) = fields.get_mut("properties").and_then(Value::as_object_mut) {
        for property in properties.values_mut() {
            *property = strict(property.take())?;
        }
        let names = properties.keys().cloned().collect();
        fields.insert("required".into(), names);
        fields.insert("additionalProperties".into(), false.into());
    }
    Some(schema)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_are_closed_at_every_depth() {
        let inner = json!({"properties": {"default": {"oneOf": [{"const": "a"}]}}});
        let schema = json!({"properties": {"list": {"items": inner, "default": []}}});
        let inner = json!({
            "properties": {"default": {"anyOf": [{"enum": ["a"]}]}},
            "required": ["default"],
            "additionalProperties": false,
        });
        let expected = json!({
            "properties": {"list": {"items": inner}},
            "required": ["list"],
            "additionalProperties": false,
        });
        assert_eq!(strict(schema), Some(expected));
        assert_eq!(strict(json!({"additionalProperties": {"type": "string"}})), None);
    }
}
