//! The OpenAPI description, generated from the types that the handlers take and give.

use axum::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::access::is_guarded;
use super::operation::Operation;
use super::output::ErrorReply;

/// A field with a default is optional in a request, and yet always there in a reply.
struct Schemas {
    of_requests: SchemaGenerator,
    of_replies: SchemaGenerator,
}

/// The description of one operation, while its input and output add to it.
pub struct Description<'a> {
    schemas: &'a mut Schemas,
    path: &'a str,
    parameters: Vec<Value>,
    body: Option<Value>,
    replies: Map<String, Value>,
}

impl Description<'_> {
    pub fn segment(&mut self) {
        let name = self.path.split(['{', '}']).nth(1);
        self.parameters.push(json!({
            "name": name, "in": "path", "required": true, "schema": {"type": "string"},
            "description": "Percent-encoded: `#` is `%23`.",
        }));
    }

    pub fn header(&mut self, name: &str, about: &str) {
        let schema = json!({"type": "string"});
        self.parameters
            .push(json!({"name": name, "in": "header", "description": about, "schema": schema}));
    }

    /// Each field of `T` is an optional parameter.
    pub fn query<T: JsonSchema>(&mut self) {
        let schema = T::json_schema(&mut self.schemas.of_requests);
        let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        self.parameters.extend(fields.map(|(name, schema)| {
            let about = &schema["description"];
            json!({"name": name, "in": "query", "description": about, "schema": schema})
        }));
    }

    pub fn body<T: JsonSchema>(&mut self, is_required: bool) {
        let schema = self.schemas.of_requests.subschema_for::<T>();
        let content = json!({"application/json": {"schema": schema}});
        self.body = Some(json!({"required": is_required, "content": content}));
    }

    pub fn reply<T: JsonSchema>(&mut self, status: StatusCode, media_type: &str, about: &str) {
        self.reply_under::<T>(status.as_str(), media_type, about);
    }

    fn reply_under<T: JsonSchema>(&mut self, key: &str, media_type: &str, about: &str) {
        let schema = self.schemas.of_replies.subschema_for::<T>();
        let reply = json!({"description": about, "content": {media_type: {"schema": schema}}});
        self.replies.insert(key.to_owned(), reply);
    }
}

pub fn document(operations: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = Schemas {
        of_requests: settings.clone().for_deserialize().into_generator(),
        of_replies: settings.for_serialize().into_generator(),
    };
    let mut paths = json!({});
    for operation in operations {
        let path = operation.path.replace("{*", "{");
        let method = operation.method.as_str().to_ascii_lowercase();
        paths[&path][method] = describe(operation, &path, &mut schemas);
    }
    let mut definitions = schemas.of_requests.take_definitions(true);
    definitions.extend(schemas.of_replies.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "specorch",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "A `spec` is always a name from `GET /v1/specs`, and never a path.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": definitions,
        },
    })
}

fn describe(operation: &Operation, path: &str, schemas: &mut Schemas) -> Value {
    let mut description =
        Description { schemas, path, parameters: Vec::new(), body: None, replies: Map::new() };
    (operation.describe)(&mut description);
    let refusal = "Refused: 401, 404, 409, 413, 422, 429 with Retry-After, 500 or 503.";
    description.reply_under::<ErrorReply>("default", "application/json", refusal);

    let mut described = json!({
        "operationId": operation.id,
        "summary": operation.summary,
        "parameters": description.parameters,
        "responses": description.replies,
    });
    if let Some(body) = description.body {
        described["requestBody"] = body;
    }
    if !is_guarded(path) {
        described["security"] = json!([]);
    }
    described
}
