//! Weights in a folder: one file, or several with an index that says which tensor is where.

mod find;
mod index;
pub(super) mod journal;
mod read;
mod write;

pub(super) use {find::find_in, read::MOST_KEPT_OPEN, read::read, write::write};

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// The name of a shard, counted from 1. Each `attempt` gives other names, and the first gives the usual ones.
fn shard_name(part: usize, count: usize, attempt: u64) -> String {
    let tag = if attempt == 0 { String::new() } else { format!(".{attempt}") };
    format!("model-{part:05}-of-{count:05}{tag}.safetensors")
}

/// The count of shards in a name that [`shard_name`] could give.
fn count_in(name: &str) -> Option<usize> {
    let (part, rest) = name.strip_prefix("model-")?.strip_suffix(".safetensors")?.split_once("-of-")?;
    let (count, attempt) = rest.split_once('.').unwrap_or((rest, "0"));
    part.parse::<usize>().and(attempt.parse::<u64>()).and(count.parse()).ok()
}

fn is_shard_name(name: &str) -> bool {
    count_in(name).is_some()
}
