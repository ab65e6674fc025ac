use auth::Session;

#[test]
fn live_session_is_admitted() {
    assert!(Session::open("a@example.org", 0).admits(60));
}

#[test]
fn malformed_address_is_refused() {
    assert!(!Session::open("nobody", 0).admits(60));
}

#[test]
fn expired_session_is_refused() {
    assert!(!Session::open("a@example.org", 0).admits(9000));
}
