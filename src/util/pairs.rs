//! Finds what only one of two lists has.

/// Takes each pair out of both lists. Nothing is in more than one pair.
pub fn pair_off<T>(ours: &mut Vec<T>, theirs: &mut Vec<T>, is_pair: impl Fn(&T, &T) -> bool) {
    ours.retain(|one| {
        let counterpart = theirs.iter().position(|other| is_pair(one, other));
        counterpart.map(|at| theirs.remove(at)).is_none()
    });
}
