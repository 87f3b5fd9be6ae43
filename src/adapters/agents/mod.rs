//! The coding agents, behind one trait.
