//! Lenient reading of agents' events, whose shapes change from release to release.

use serde_json::Value;

/// Field access by JSON pointer. A field that is missing or has another type reads as empty.
pub trait JsonFields {
    fn text(&self, pointer: &str) -> &str;
    fn count(&self, pointer: &str) -> u64;
    fn items(&self, pointer: &str) -> &[Value];

    fn first_text(&self, pointers: &[&str]) -> &str {
        pointers.iter().map(|at| self.text(at)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn sum(&self, pointers: &[&str]) -> u64 {
        pointers.iter().map(|at| self.count(at)).fold(0, u64::saturating_add)
    }
}

impl JsonFields for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> u64 {
        self.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}
