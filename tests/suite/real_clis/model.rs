//! A scripted model on loopback, which speaks the API that each CLI expects.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::apis;

#[derive(Clone)]
pub enum Turn {
    Read(PathBuf),
    Write(PathBuf, String),
    Run(&'static str),
    Say(&'static str),
    Refuse(u16),
}

pub struct Model {
    pub url: String,
    /// The body of each request that played a turn, with the number of its conversation.
    heard: Arc<Mutex<Vec<(usize, String)>>>,
}

impl Model {
    /// Conversation N plays `script[N - 1]`, whose last turn repeats. `conversation` gives N.
    pub fn serve(
        script: Vec<Vec<Turn>>,
        conversation: impl Fn() -> usize + Send + Sync + 'static,
    ) -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Model {
            url: format!("http://{}", listener.local_addr().unwrap()),
            heard: Arc::default(),
        };
        let heard = model.heard.clone();
        let play = Arc::new(move |request: &Value| {
            let number = conversation();
            let turns = &script[number.clamp(1, script.len()) - 1];
            // A request without tools is an aside, such as for a session's title.
            if request["tools"].as_array().is_none_or(Vec::is_empty) {
                return Turn::Say("An aside.");
            }
            let mut heard = heard.lock().unwrap();
            let played = heard
                .iter()
                .filter(|(earlier, _)| *earlier == number)
                .count();
            heard.push((number, request.to_string()));
            turns[played.min(turns.len() - 1)].clone()
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let play = play.clone();
                std::thread::spawn(move || answer(stream, &*play));
            }
        });
        model
    }

    pub fn requests(&self, conversation: usize) -> Vec<String> {
        let heard = self.heard.lock().unwrap();
        heard
            .iter()
            .filter(|(number, _)| *number == conversation)
            .map(|(_, body)| body.clone())
            .collect()
    }
}

fn answer(mut stream: TcpStream, play: &dyn Fn(&Value) -> Turn) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let path = head.first()?.split([' ', '?']).nth(1)?;

    let (status, headers, body) = match apis::at(path) {
        None => (
            404,
            "content-type: application/json".into(),
            json!({}).to_string(),
        ),
        Some(api) => match play(&serde_json::from_slice(&body).ok()?) {
            Turn::Refuse(status) => {
                let wait = if status == 429 {
                    format!("\r\nretry-after: {}", api.retry_after)
                } else {
                    String::new()
                };
                (
                    status,
                    format!("content-type: application/json{wait}"),
                    apis::refusal(api, status).to_string(),
                )
            }
            turn => (
                200,
                "content-type: text/event-stream".into(),
                (api.events)(&turn).iter().map(frame).collect(),
            ),
        },
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}")
        .ok()
}

fn frame(event: &Value) -> String {
    let name = event["type"]
        .as_str()
        .map(|name| format!("event: {name}\n"));
    format!("{}data: {event}\n\n", name.unwrap_or_default())
}
