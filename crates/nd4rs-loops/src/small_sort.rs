//! Sorts a few items, such as the axes of an array.

/// A stable insertion sort. std's sorts are made for long slices, and each use takes long to compile.
#[inline]
pub fn sort_few_by_key<T, K: PartialOrd>(items: &mut [T], key: impl Fn(&T) -> K) {
    for last in 1..items.len() {
        let mut at = last;
        while at > 0 && key(&items[at]) < key(&items[at - 1]) {
            items.swap(at - 1, at);
            at -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_keys_keep_their_order() {
        let mut items = [31, 10, 32, 0, 11, 30];
        super::sort_few_by_key(&mut items, |item| item / 10);
        assert_eq!(items, [0, 10, 11, 31, 32, 30]);
    }
}
