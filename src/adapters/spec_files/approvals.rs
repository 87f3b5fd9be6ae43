//! The approvals that cc-sdd keeps in a `spec.json` beside the spec.

use serde_json::Value;

use crate::adapters::files;
use crate::adapters::layout::CheckoutDir;
use crate::domain::spec::SpecLocation;
use crate::domain::text::listed;

/// A warning, if a part of the spec is marked as not approved.
pub fn unapproved(checkout: &CheckoutDir, location: &SpecLocation) -> Option<String> {
    let file = location.tasks_file.with_file_name("spec.json");
    let bytes = files::read(&checkout.join(&file)).ok()??;
    let json: Value =
        serde_json::from_str(str::from_utf8(&bytes).ok()?.trim_start_matches('\u{feff}')).ok()?;
    let is_unapproved = |part: &&str| json["approvals"][part]["approved"] == false;
    let parts = listed(["requirements", "design", "tasks"].into_iter().filter(is_unapproved), 3);
    (!parts.is_empty())
        .then(|| format!("{} says that these are not approved yet: {parts}", file.display()))
}
