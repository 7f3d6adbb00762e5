//! Patterns of keys, in which `*` stands for any text.

use super::key_of;

/// The text of each `*`, if `key` is like `pattern`. Each but the last takes as little as it can.
fn capture(pattern: &str, key: &str) -> Option<Vec<String>> {
    let Some((start, rest)) = pattern.split_once('*') else { return (pattern == key).then(Vec::new) };
    let mut literals = rest.split('*');
    let mut text = key.strip_prefix(start)?.strip_suffix(literals.next_back()?)?;
    let mut stars = Vec::new();
    for literal in literals {
        let (star, rest) = text.split_once(literal)?;
        stars.push(star.to_owned());
        text = rest;
    }
    stars.push(text.to_owned());
    Some(stars)
}

/// `pattern` with this text for its stars.
pub(super) fn filled(pattern: &str, stars: &[String]) -> String {
    let stars = stars.iter().map(String::as_str).chain(std::iter::repeat(""));
    pattern.split('*').zip(stars).flat_map(|(literal, star)| [literal, star]).collect()
}

/// What a key may start with or not, and still be the same key. Each has its dot.
#[derive(Clone, Debug, Default)]
pub(super) struct OptionalPrefixes(Vec<String>);

impl OptionalPrefixes {
    pub fn push(&mut self, prefix: &str) {
        self.0.push(format!("{}.", key_of(prefix, "")));
    }

    /// The one spelling of `key` that all the others share.
    pub fn stripped<'a>(&self, key: &'a str) -> &'a str {
        self.0.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key)
    }

    /// The text of each `*`, if some spelling of `key` is like `pattern`.
    pub fn capture(&self, pattern: &str, key: &str) -> Option<Vec<String>> {
        let bare = self.stripped(key);
        let prefixed = || self.0.iter().find_map(|prefix| capture(pattern, &format!("{prefix}{bare}")));
        capture(pattern, key).or_else(|| capture(pattern, bare)).or_else(prefixed)
    }

    /// As [`OptionalPrefixes::capture`], and the number that the `#` in `pattern` stands for.
    pub fn capture_numbered(&self, pattern: &str, key: &str) -> Option<(Vec<String>, usize)> {
        let mut numbers = key.split(|character: char| !character.is_ascii_digit());
        numbers.find_map(|digits| {
            let number: usize = digits.parse().ok()?;
            Some((self.capture(&numbered(pattern, number), key)?, number))
        })
    }
}

/// `pattern` with this number for its `#`.
pub(super) fn numbered(pattern: &str, number: usize) -> String {
    pattern.replace('#', &number.to_string())
}

#[cfg(test)]
mod tests {
    use super::{capture, filled};

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["a.0.b", "*", "a.*", "*.b", "a.*.b", "a*0*b", "a.0.b*", "**", "*.*.*"] {
            assert_eq!(filled(pattern, &capture(pattern, "a.0.b").unwrap()), "a.0.b");
        }
        for pattern in ["", "a", "0.b", "*.c", "a.0*0.b", "*b*a*", "*.*.*.*"] {
            assert_eq!(capture(pattern, "a.0.b"), None, "{pattern}");
        }
    }
}
