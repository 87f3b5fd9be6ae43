//! Child processes that always have a deadline and never outlive us.
