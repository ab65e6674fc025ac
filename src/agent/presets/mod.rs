//! The agent CLIs that we know, with a file for each. All of them take the prompt on standard
//! input and print a stream of JSON events, one to a line.

mod claude;
mod cli;
mod codex;
mod drive;
mod gemini;
mod json;
mod opencode;
#[cfg(test)]
mod tests;
mod transcript;

use cli::Cli;
pub use drive::call;

use crate::model::agent::Preset;

pub fn cli(preset: Preset) -> &'static Cli {
    match preset {
        Preset::Claude => &claude::CLI,
        Preset::Codex => &codex::CLI,
        Preset::Gemini => &gemini::CLI,
        Preset::Opencode => &opencode::CLI,
    }
}
