//! The bar that every compiler error is held to. `README.md` says how to add a case.

const MOST_LINES: usize = 25;

/// The ways in which `error` falls short, for the mistake in the file at `path` whose text is `source`.
pub fn shortfalls(path: &str, source: &str, error: &str) -> Vec<String> {
    let mut found = Vec::new();
    let lines: Vec<&str> = error.lines().collect();
    let errors = lines.iter().filter(|line| line.starts_with("error")).count();
    if errors != 1 {
        found.push(format!("one mistake gives {errors} errors"));
    }
    if lines.len() > MOST_LINES {
        found.push(format!("it takes {} lines, more than {MOST_LINES}", lines.len()));
    }
    if error.contains("UInt<") || error.contains("UTerm") {
        found.push("it shows a typenum number".to_owned());
    }
    if !place(&lines).is_some_and(|place| place.starts_with(path)) {
        found.push("it does not point at the user's line".to_owned());
    }
    let prose = prose(&lines);
    let words = required_words(source);
    if words.is_empty() {
        found.push("the case does not start with `// Says: ` and words in backquotes".to_owned());
    }
    found.extend(words.iter().filter(|word| !prose.contains(*word)).map(|word| format!("it does not say `{word}`")));
    found
}

/// Where the error points. One from constant evaluation does so in a note.
fn place<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let note = lines.iter().position(|line| line.starts_with("note: the above error was encountered while"));
    lines[note.unwrap_or(0)..].iter().find_map(|line| line.trim_start().strip_prefix("--> "))
}

/// The error without the lines that only quote the user's source or name its file, and without the crate's name.
fn prose(lines: &[&str]) -> String {
    let is_quoted = |line: &str| line.starts_with(|first: char| first.is_ascii_digit()) || line.starts_with("--> ");
    lines
        .iter()
        .copied()
        .filter(|line| !is_quoted(line.trim_start()))
        .collect::<Vec<_>>()
        .join("\n")
        .replace("dimwise::", "")
}

fn required_words(source: &str) -> Vec<&str> {
    let listed = source.lines().next().and_then(|line| line.strip_prefix("// Says: ")).unwrap_or("");
    listed.split('`').skip(1).step_by(2).collect()
}
