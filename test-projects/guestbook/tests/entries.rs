use axum::body::Body;
use axum::http::Request;
use tower::ServiceExt;

async fn send(method: &str, name: &str) -> u16 {
    let url = std::env::var("DATABASE_URL").unwrap();
    let app = guestbook::app(sqlx::PgPool::connect(&url).await.unwrap());
    let request = Request::builder()
        .method(method)
        .uri(format!("/entries/{name}"));
    let response = app.oneshot(request.body(Body::from("Hello")).unwrap());
    response.await.unwrap().status().as_u16()
}

#[tokio::test]
async fn an_entry_can_be_read() {
    assert_eq!(send("GET", "ann").await, 404);
    assert_eq!(send("POST", "ann").await, 201);
    assert_eq!(send("GET", "ann").await, 200);
}

#[tokio::test]
async fn a_name_signs_only_once() {
    assert_eq!(send("POST", "bob").await, 201);
    assert_eq!(send("POST", "bob").await, 409);
}

#[tokio::test]
async fn a_blank_name_is_refused() {
    assert_eq!(send("POST", "%20").await, 409);
}
