//! Roman numerals.

/// `None` outside 1 to 3999.
pub fn numeral(_number: u32) -> Option<String> {
    unimplemented!("the task `implement` writes this")
}
