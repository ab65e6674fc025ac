use roman::numeral;

#[test]
fn numeral_subtracts_where_the_romans_did() {
    assert_eq!(numeral(1994).unwrap(), "MCMXCIV");
    assert_eq!(numeral(3888).unwrap(), "MMMDCCCLXXXVIII");
}

#[test]
fn numeral_has_a_range() {
    assert_eq!((numeral(0), numeral(4000)), (None, None));
}
