//! What a typical task pays for having its tests tried on mutants.

use crate::measure::*;

const ROUNDS: usize = 3;

/// Three functions with nine operators and conditions, and a test of each.
const PYTHON: &str = r#"cat > cart.py <<'END'
def subtotal(items):
    return sum(price * count for price, count in items)

def discount(amount, is_member):
    if is_member and amount >= 100:
        return amount // 10
    return 0

def total(items, is_member):
    amount = subtotal(items)
    if amount == 0:
        return 0
    return amount - discount(amount, is_member) + (5 if amount < 50 else 0)
END
cat > test_cart.py <<'END'
from cart import *
def test_subtotal(): assert subtotal([(3, 4), (1, 1)]) == 13
def test_discount(): assert (discount(200, True), discount(200, False)) == (20, 0)
def test_total(): assert (total([(10, 1)], False), total([(100, 2)], True)) == (15, 180)
END"#;

const RUST: &str = r#"cat > src/lib.rs <<'END'
pub fn subtotal(items: &[(u32, u32)]) -> u32 { items.iter().map(|(price, count)| price * count).sum() }
pub fn discount(amount: u32, is_member: bool) -> u32 { if is_member && amount >= 100 { amount / 10 } else { 0 } }
pub fn total(items: &[(u32, u32)], is_member: bool) -> u32 {
    let amount = subtotal(items);
    if amount == 0 { return 0; }
    amount - discount(amount, is_member) + if amount < 50 { 5 } else { 0 }
}
#[test] fn subtotals() { assert_eq!(subtotal(&[(3, 4), (1, 1)]), 13); }
#[test] fn discounts() { assert_eq!((discount(200, true), discount(200, false)), (20, 0)); }
#[test] fn totals() { assert_eq!((total(&[(10, 1)], false), total(&[(100, 2)], true)), (15, 180)); }
END"#;

pub fn of_a_typical_task() {
    let cargo =
        [("Cargo.toml", "[package]\nname = 'cart'\nedition = '2021'\n"), ("src/lib.rs", "")];
    let projects =
        [("pytest", PYTHON, &[("pytest.ini", "[pytest]\n")][..]), ("cargo", RUST, &cargo)];
    for (runner, agent, files) in projects {
        let run = |strength: &str| {
            let scratch = Scratch::with_tasks(1, &format!("cat >/dev/null; {agent}"), |scratch| {
                files.iter().for_each(|(path, text)| scratch.write(path, text));
                scratch.write(".gitignore", "target\nCargo.lock\n");
                let settings = format!(
                    "agent = {{ kind = 'command', command = ['sh', 'agent.sh'] }}\n\
                     gate = {{ review = 'off', strength = '{strength}' }}\nsandbox.mode = 'off'\n"
                );
                scratch.write("specorch.toml", &settings);
            });
            let took = time(&mut scratch.specorch(&["run"]));
            (took, scratch.json(&["report"])["tasks"][0]["strength"]["tried"].take())
        };
        let rounds = [(); ROUNDS].map(|()| (run("60s"), run("off")));
        let extra = median(rounds.iter().map(|(on, off)| on.0 - off.0));
        println!("  {runner}: {:.1} s for {} mutants", extra / 1e3, rounds[0].0.1);
    }
}
