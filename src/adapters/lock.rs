//! One run for each project.
