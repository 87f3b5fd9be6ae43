//! Outbound HTTP: callbacks, research and learning.
