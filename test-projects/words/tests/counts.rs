#[test]
fn case_does_not_matter() {
    assert_eq!(words::distinct("a A b"), 2);
}
