//! Every mistake gives the error in its snapshot, and every snapshot meets the bar.

use dimwise_ui_tests::shortfalls;
use std::{env, fs};

/// Each is `FAMILY/NAME`.
const CASES: &[&str] = include!(concat!(env!("OUT_DIR"), "/cases.rs"));

fn compile(cases: &[&str], needs_build: bool) {
    let Some(first) = cases.first() else { return };
    let run = trybuild::TestCases::new();
    if needs_build {
        // trybuild builds, and does not only check, when a run holds a case that passes.
        run.pass(format!("cases/{first}.fixed.rs"));
    }
    for case in cases {
        run.compile_fail(format!("cases/{case}.rs"));
    }
}

#[test]
fn mistakes_give_readable_errors() {
    let only = env::var("UI_ONLY").unwrap_or_default();
    let cases: Vec<&str> = CASES.iter().copied().filter(|case| case.starts_with(&only)).collect();
    assert!(!cases.is_empty(), "no case starts with `{only}`");

    let (built, checked): (Vec<&str>, Vec<&str>) = cases.iter().partition(|case| case.contains("/build_"));
    compile(&checked, false);
    compile(&built, true);

    let mut report = String::new();
    for case in cases {
        let path = format!("cases/{case}.rs");
        let (source, error) = (fs::read_to_string(&path), fs::read_to_string(format!("cases/{case}.stderr")));
        for shortfall in shortfalls(&path, &source.unwrap(), &error.unwrap()) {
            report += &format!("{case}: {shortfall}\n");
        }
    }
    assert!(report.is_empty(), "some errors fall short:\n{report}");
}

#[test]
fn the_bar_refuses_a_poor_error() {
    let source = "// Says: `Seq`\nfn main() {}";
    let good = "error: no axis `Seq`\n --> cases/a.rs:2:1\n";
    assert!(shortfalls("cases/a.rs", source, good).is_empty());

    let poor = format!("error: UInt<UTerm, B1>\n --> src/lib.rs:1:1\n2 | x.sum(Seq)\nerror: again{}", "\n|".repeat(25));
    assert_eq!(shortfalls("cases/a.rs", source, &poor).len(), 5);
    assert_eq!(shortfalls("cases/a.rs", "fn main() {}", good).len(), 1);
}
