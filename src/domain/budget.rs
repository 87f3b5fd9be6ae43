//! The limits of one run, which take the place of those in the settings.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::BudgetSettings;

/// What a run may use. A limit that is not set is the one under `[budget]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunBudget {
    /// US dollars, where the agent reports its cost.
    pub max_cost_usd: Option<f64>,
    /// Tokens read and written.
    pub max_tokens: Option<u64>,
    /// Milliseconds at work.
    pub max_time_ms: Option<u64>,
}

/// No run takes a cost that is not a number.
impl Eq for RunBudget {}

impl RunBudget {
    pub(crate) fn or(self, settings: &BudgetSettings) -> BudgetSettings {
        BudgetSettings {
            max_cost_usd: self.max_cost_usd.or(settings.max_cost_usd),
            max_tokens: self.max_tokens.or(settings.max_tokens),
            max_time: self.max_time_ms.map(Duration::from_millis).or(settings.max_time),
        }
    }

    pub(crate) fn is_positive(&self) -> bool {
        self.max_cost_usd.is_none_or(|cost| cost.is_finite() && cost > 0.0)
            && ![self.max_tokens, self.max_time_ms].contains(&Some(0))
    }

    /// The flags of `run` that give this budget.
    pub(crate) fn flags(&self) -> impl Iterator<Item = String> {
        let time = |ms| humantime::format_duration(Duration::from_millis(ms)).to_string();
        let flags = [
            self.max_cost_usd.map(|cost| format!("--max-cost={cost}")),
            self.max_tokens.map(|tokens| format!("--max-tokens={tokens}")),
            self.max_time_ms.map(|ms| format!("--max-time={}", time(ms).replace(' ', ""))),
        ];
        flags.into_iter().flatten()
    }
}
