//! Tests against the real RSpec.

use super::fixture::*;

const CART_SPEC: &str = "RSpec.describe 'Cart' do
  describe('#total') { it('adds') {}; it('taxes') { expect(1).to eq 2 } }
  xit('later') {}
  it('known bug') { pending; raise }
  it { item = Object.new; expect(item).to eq item }
  it_behaves_like 'a list'
end";

#[tokio::test]
#[ignore = "second tier: needs RSpec"]
async fn rspec_reports_each_example_and_what_fails_outside_one() {
    let project = TestProject::real(&[
        (".rspec", "--require shared --fail-fast --order random --format documentation"),
        ("spec/shared.rb", "RSpec.shared_examples('a list') { it('is empty') {} }"),
        ("spec/cart_spec.rb", CART_SPEC),
        ("spec/hook_spec.rb", "RSpec.describe('Hook') { after(:all) { raise }; it('runs') {} }"),
    ]);
    let of_cart = [
        "pass spec/cart_spec.rb::Cart #total adds",
        "fail spec/cart_spec.rb::Cart #total taxes",
        "skip spec/cart_spec.rb::Cart later",
        "skip spec/cart_spec.rb::Cart known bug",
        "pass spec/cart_spec.rb::Cart is expected to eq #<Object:0x…>",
        "pass spec/cart_spec.rb::Cart behaves like a list is empty",
    ];
    let run = project.run().await;
    assert_results(
        &run,
        &[&of_cart[..], &["pass spec/hook_spec.rb::Hook runs", "Runtime"]].concat(),
    );
    assert!(failure(&run, "Cart #total taxes").message.contains("expected: 2"));

    project.write(&[("spec/hook_spec.rb", "require 'missing'")]);
    assert_results(&project.run().await, &["Build"]);
    assert_results(&project.run_files(&["spec/cart_spec.rb"]).await, &of_cart);

    project.write(&[("spec/hook_spec.rb", "RSpec.describe('Exit') { it('ends') { exit 0 } }")]);
    let run = project.run_files(&["spec/hook_spec.rb"]).await;
    assert_results(&run, &["fail spec/hook_spec.rb::Exit ends"]);
}
