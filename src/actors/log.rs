//! LogActor: the execution log, DEVLOG.md and telemetry.
