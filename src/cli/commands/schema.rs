//! `cargo ralph schema`

use anyhow::Result;

use crate::cli::context::Context;
use crate::config;
use crate::ui::json::Message;
use crate::util::error::Exit;

pub fn run(context: &Context) -> Result<Exit> {
    let schema = &config::schema();
    context.terminal.result(
        &serde_json::to_string_pretty(schema)?,
        &Message::Schema { schema },
    );
    Ok(Exit::Done)
}
