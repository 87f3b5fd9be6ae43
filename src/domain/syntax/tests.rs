use super::*;

fn normalised(path: &str, text: &str) -> String {
    Source::new(Path::new(path), text).normalised(0..text.len())
}

#[test]
fn formatting_is_dropped_unless_it_has_a_meaning() {
    let same = [
        ("a.py", "if a:\n  f('x', 1)  # why\n", "if a:\r\n\tf(\r\n\t\t\"x\", 1,\r\n\t)\r\n"),
        ("a.ts", "const a = <T>b; /* why */", "const a =\n  <T>b"),
        ("a.rs", "fn a() { b(1) } // why", "/* a /* b */ c */ fn a() {\n    b(1,)\n}"),
        ("a.sh", "[ a = b ]; c", "[  a = b ] # why\nc\n"),
    ];
    for (path, one, other) in same {
        assert_eq!(normalised(path, one), normalised(path, other));
    }
    let example =
        |line| format!("package a\nfunc Example() {{\n\tf()\n\t// Output:\n\t// {line}\n}}");
    let different = [
        ("a.py", "with a:\n  f()\nassert b\n", "with a:\n  f()\n  assert b\n"),
        ("a.py", "assert a == (1,)", "assert a == (1)"),
        ("a.js", "() => { return f() }", "() => { return\nf() }"),
        ("a.js", "f('a b')", "f('ab')"),
        ("a.sh", "[ a = b ]", "[ a=b ]"),
        ("a_test.go", &example(1), &example(2)),
    ];
    for (path, one, other) in different {
        assert_ne!(normalised(path, one), normalised(path, other));
    }
}

#[test]
fn imports_are_found_outside_comments_and_strings() {
    let imports = |path: &str, text| -> Vec<_> {
        let mark = |it: Import| it.target + if it.is_unconditional { "" } else { "?" };
        Source::new(Path::new(path), text).imports().into_iter().map(mark).collect()
    };
    let javascript = "const a = <b>it's from 'x'</b>;\nimport c from './c';\nexport * from 'd';\n\
                      const e = require('e').f;\nif (a) require('g');\nimport(`h`);\nimport(`${a}`);";
    assert_eq!(imports("a.jsx", javascript), ["./c", "d", "e", "g?", "h?"]);
    let python =
        "'''\nimport x\n'''\nimport a.b as c, d\nfrom ..e import (f,\n g)\ndef h():\n  import i\n";
    assert_eq!(imports("a.py", python), ["a.b", "d", "..e", "i?"]);
    let rust = "/* /* */ mod x; */ mod a;\n#[path = \"y\"]\nmod b;\nuse c::{d, e};\n";
    assert_eq!(imports("a.rs", rust), ["./a", "c?"]);
    assert_eq!(imports("a.go", "package a\nimport (\n\"b/c\"\nd `e`\n)\n"), ["b/c", "e"]);
}

#[test]
fn nesting_of_any_depth_is_read() {
    let text = format!("a = {}1{}", "(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(normalised("a.js", &text), text.replace(' ', ""));
}
