//! A model in several GGUF files, which find each other by their names: `NAME-00001-of-00003.gguf` and so on.

use super::{Metadata, read};
use crate::io::error::{Cause, quoted, refuse, require};
use crate::io::{file::OpenFile, format::Format, memory, shards::MOST_KEPT_OPEN, stored::Contents};
use rawzip::FileReader;
use std::sync::Arc;

/// The keys of a part's index from 0, of the number of parts, and of the number of tensors in them all.
pub(super) const KEYS: [&str; 3] = ["split.no", "split.count", "split.tensors.count"];

/// The name of a part, counted from 0.
pub(super) fn part_name(stem: &str, index: u64, count: u64) -> String {
    format!("{stem}-{:05}-of-{count:05}.gguf", index + 1)
}

/// What comes before the numbers in the name of a part, and the digits of the count.
fn set_of(name: &str) -> Option<(&str, &str)> {
    let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, number) = rest.rsplit_once('-')?;
    let is_number = |digits: &str| digits.len() == 5 && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_number(number) && is_number(count)).then_some((stem, count))
}

pub(in crate::io) fn are_of_one_set(first: &str, second: &str) -> bool {
    set_of(first).is_some_and(|set| Some(set) == set_of(second))
}

/// What a part says of itself and of its set.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim {
    index: u64,
    count: u64,
    tensors: u64,
}

impl Claim {
    /// Takes it out of the metadata. Merging leaves a count of 0, which is no claim.
    fn taken_from(contents: &mut Contents) -> Result<Option<Claim>, Cause> {
        let metadata = contents.gguf.get_or_insert_default();
        let [index, count, tensors] = KEYS.map(|key| metadata.0.remove(key).map(|value| value.as_u64()));
        match (index, count, tensors) {
            (_, None | Some(Some(0 | 1)), _) => Ok(None),
            (Some(Some(index)), Some(Some(count)), Some(Some(tensors))) => {
                require!(index < count, "its `{}` is {index}, but it counts {count} parts from 0", KEYS[0]);
                require!(count <= u16::MAX.into(), "it claims {count} parts, and the limit is {}", u16::MAX);
                Ok(Some(Claim { index, count, tensors }))
            }
            _ => refuse!("it is a part of a set, so each of `{}` must be a count", KEYS.join("`, `")),
        }
    }
}

/// The contents of a file, or of the whole set if it is a part of one.
pub(in crate::io) fn read(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    let mut contents = read::read(file, bytes)?;
    if let Some(claim) = Claim::taken_from(&mut contents)? {
        contents = with_other_parts(file, contents, claim)?;
    }
    let entries = || contents.gguf.iter().flat_map(Metadata::iter);
    let text_len = entries().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    memory::require_room_for_header(text_len, entries().count())?;
    contents.metadata.extend(entries().filter_map(|(key, value)| Some((key.to_owned(), value.text()?))));
    Ok(contents)
}

fn with_other_parts(file: &OpenFile, own: Contents, claim: Claim) -> Result<Contents, Cause> {
    let Claim { count, tensors, .. } = claim;
    let name = file.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let Some((stem, _)) = set_of(name).filter(|(stem, _)| part_name(stem, claim.index, count) == name) else {
        let (number, ending) = (claim.index + 1, part_name("", claim.index, count));
        refuse!("it is part {number} of {count}, so its name must end in `{ending}` for the others to be found")
    };
    let (mut all, mut own) = (Contents::default(), Some(own));
    for index in 0..count {
        let name = part_name(stem, index, count);
        let part = match own.take_if(|_| index == claim.index) {
            Some(own) => own,
            None => {
                let path = file.path.with_file_name(&name);
                require!(path.try_exists()?, "it is one of {count} parts, and {name} is missing");
                let other = OpenFile::open(&path)?;
                let other = if index < MOST_KEPT_OPEN as u64 { other } else { other.closed() };
                other.parse(|file, bytes| read_part(file, bytes, Claim { index, ..claim }))?
            }
        };
        for (key, tensor) in part.tensors {
            require!(!all.tensors.contains_key(&key), "{} is in {name}, and in an earlier part too", quoted(&key));
            all.tensors.insert(key, tensor);
        }
        // The first part speaks for the model.
        all.gguf = all.gguf.or(part.gguf);
    }
    let found = all.tensors.len();
    require!(found as u64 == tensors, "its {count} parts should have {tensors} tensors, but they have {found}");
    Ok(all)
}

fn read_part(file: &Arc<OpenFile>, bytes: &FileReader, expected: Claim) -> Result<Contents, Cause> {
    Format::Gguf.require(file, bytes)?;
    let mut part = read::read(file, bytes)?;
    let text =
        |claim: Claim| format!("part {} of {}, with {} tensors in all", claim.index + 1, claim.count, claim.tensors);
    let found = Claim::taken_from(&mut part)?;
    require!(
        found == Some(expected),
        "it should be {}, but it is {}",
        text(expected),
        found.map_or_else(|| "a whole model".to_owned(), text)
    );
    Ok(part)
}
