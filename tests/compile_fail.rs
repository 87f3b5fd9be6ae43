//! Programs that must not compile. `TRYBUILD=overwrite` renews the expected output.

#[test]
#[ignore = "second tier: needs a build of its own of every dependency"]
fn a_start_function_that_yields_no_actor_is_error_e0018() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
