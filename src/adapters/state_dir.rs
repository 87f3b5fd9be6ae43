//! The files under `.kiro/state`.
