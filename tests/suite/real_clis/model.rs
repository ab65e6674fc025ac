//! A scripted model on loopback, which speaks the API that each CLI expects.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};
use serde_json::Value;

use super::apis::Api;

/// One reply of the model.
#[derive(Clone)]
pub enum Turn {
    Read(PathBuf),
    Write(PathBuf, String),
    /// The model asks the CLI's shell tool to run this.
    Run(&'static str),
    Say(&'static str),
    /// The server answers with this HTTP status.
    Refuse(u16),
}

pub struct Model {
    pub url: String,
    script: Vec<Vec<Turn>>,
    conversation: Box<dyn Fn() -> usize + Send + Sync>,
    /// The body of each request that played a turn, with the number of its conversation.
    heard: Mutex<Vec<(usize, String)>>,
}

impl Model {
    /// Conversation N plays `script[N - 1]`, whose last turn repeats. `conversation` gives N.
    pub fn serve(
        script: Vec<Vec<Turn>>,
        conversation: impl Fn() -> usize + Send + Sync + 'static,
    ) -> Arc<Model> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Arc::new(Model {
            url: format!("http://{}", listener.local_addr().unwrap()),
            script,
            conversation: Box::new(conversation),
            heard: Mutex::default(),
        });
        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                // A CLI may hang up at any time, so an error here is no failure of the test.
                thread::spawn(move || server.answer(stream).ok());
            }
        });
        model
    }

    pub fn requests(&self, conversation: usize) -> Vec<String> {
        let heard = self.heard.lock().unwrap();
        let of_that_one = heard.iter().filter(|(number, _)| *number == conversation);
        of_that_one.map(|(_, body)| body.clone()).collect()
    }

    fn next_turn(&self, request: &Value) -> Turn {
        // A request without tools is an aside, such as for a session's title.
        if request["tools"].as_array().is_none_or(Vec::is_empty) {
            return Turn::Say("An aside.");
        }
        let number = (self.conversation)();
        let turns = &self.script[number.clamp(1, self.script.len()) - 1];
        let mut heard = self.heard.lock().unwrap();
        let played = heard
            .iter()
            .filter(|(earlier, _)| *earlier == number)
            .count();
        heard.push((number, request.to_string()));
        turns[played.min(turns.len() - 1)].clone()
    }

    fn answer(&self, stream: TcpStream) -> Result<()> {
        const JSON: &str = "content-type: application/json";
        let (path, body) = read_request(&stream)?;
        let Some(api) = Api::at(&path) else {
            return respond(stream, 404, JSON, "{}");
        };
        match self.next_turn(&serde_json::from_slice(&body)?) {
            Turn::Refuse(429) => {
                let headers = format!("{JSON}\r\nretry-after: {}", api.retry_after());
                respond(stream, 429, &headers, &api.refusal(429).to_string())
            }
            Turn::Refuse(status) => respond(stream, status, JSON, &api.refusal(status).to_string()),
            turn => {
                let frames: String = api.events(&turn).iter().map(frame).collect();
                respond(stream, 200, "content-type: text/event-stream", &frames)
            }
        }
    }
}

/// Gives the request's path, without its query, and its body.
fn read_request(stream: &TcpStream) -> Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let mut first_line = String::new();
    reader.read_line(&mut first_line)?;
    let path = first_line.split([' ', '?']).nth(1).context("no path")?;

    let mut length = 0;
    for header in reader.by_ref().lines() {
        let header = header?.to_lowercase();
        if header.is_empty() {
            break;
        }
        if let Some(value) = header.strip_prefix("content-length: ") {
            length = value.parse()?;
        }
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok((path.into(), body))
}

fn respond(mut stream: TcpStream, status: u16, headers: &str, body: &str) -> Result<()> {
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\n")?;
    write!(
        stream,
        "content-length: {length}\r\nconnection: close\r\n\r\n{body}"
    )?;
    Ok(())
}

/// One server-sent event.
fn frame(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}
