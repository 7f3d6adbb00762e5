//! Sorting that is compiled once. The standard library's is compiled for each key, and for each `collect` into a B-tree,
//! and each copy lengthens every clean build.

use smallvec::SmallVec;

/// A key, and the position of its item.
type Keyed = (u64, usize);

/// Sorts stably by a number.
pub(crate) fn sort_by_number<T>(items: &mut [T], key: impl Fn(&T) -> u64) {
    if items.is_sorted_by_key(&key) {
        return;
    }
    let mut keyed: SmallVec<[Keyed; 8]> = SmallVec::with_capacity(items.len());
    items.iter().enumerate().for_each(|(position, item)| keyed.push((key(item), position)));
    sort_with(&mut keyed, &mut |from, to| items.swap(from, to));
}

#[inline(never)]
fn sort_with(keyed: &mut [Keyed], swap: &mut dyn FnMut(usize, usize)) {
    keyed.sort_unstable();
    // Each cycle of the permutation is walked once, and its places are marked as their own sources.
    for start in 0..keyed.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut keyed[place].1, place);
            if source == start {
                break;
            }
            swap(source, place);
            place = source;
        }
    }
}

/// The items in a `BTreeMap` or a `BTreeSet`. Of equal keys, the last one's value stays.
pub(crate) fn inserted<Tree: Default + Extend<T>, T>(items: impl IntoIterator<Item = T>) -> Tree {
    let mut tree = Tree::default();
    tree.extend(items);
    tree
}

#[cfg(test)]
mod tests {
    use super::sort_by_number;

    #[test]
    fn every_short_list_is_sorted_as_the_standard_library_does() {
        for code in 0..4_u64.pow(6) {
            let mut items: Vec<_> = (0..6).map(|position| ((code >> (2 * position)) & 3, position)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_by_number(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
