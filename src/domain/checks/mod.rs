//! Static checks on what an attempt added.
