//! Carries items to an actor in order, resending until they are acknowledged.
