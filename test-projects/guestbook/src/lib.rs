//! A guestbook: `POST /entries/NAME` signs it, and `GET /entries/NAME` reads what that name wrote.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use sqlx::PgPool;

pub fn app(database: PgPool) -> Router {
    Router::new()
        .route("/entries/{name}", get(read).post(sign))
        .with_state(database)
}

async fn sign(database: State<PgPool>, name: Path<String>, message: String) -> StatusCode {
    let insert = sqlx::query!("INSERT INTO entries VALUES ($1, $2)", *name, message);
    match insert.execute(&*database).await {
        Ok(_) => StatusCode::CREATED,
        Err(sqlx::Error::Database(_)) => StatusCode::CONFLICT,
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

async fn read(database: State<PgPool>, name: Path<String>) -> Result<String, StatusCode> {
    let select = sqlx::query_scalar!("SELECT message FROM entries WHERE name = $1", *name);
    let message = select.fetch_one(&*database).await;
    message.map_err(|_| StatusCode::NOT_FOUND)
}
