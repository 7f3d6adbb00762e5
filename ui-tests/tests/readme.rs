//! The README's first example and its error are those of the case `readme/swapped_axis`, which rustc is held to.

const README: &str = include_str!("../../README.md");

fn first_block(language: &str) -> &'static str {
    let (_, rest) = README.split_once(&format!("```{language}\n")).expect("a block in that language");
    rest.split_once("```").expect("the block's end").0
}

#[test]
fn the_readme_shows_what_the_compiler_prints() {
    let example = first_block("rust");
    assert_eq!(example, include_str!("../cases/readme/swapped_axis.fixed.rs"));

    // The case has one more line at its top, so its line 9 is the example's line 8.
    let (_, mistake) = include_str!("../cases/readme/swapped_axis.rs").split_once('\n').unwrap();
    assert_eq!(mistake, example.replace("x.mean(Batch)", "x.mean(Seq)"));
    let error = include_str!("../cases/readme/swapped_axis.stderr")
        .replace("cases/readme/swapped_axis.rs:9:", "src/main.rs:8:")
        .replace("\n9 |", "\n8 |");
    let shown = first_block("text");
    assert!(shown.contains('^') && error.starts_with(shown), "the README should show the start of:\n{error}");
}
