//! The kinds of value that keys take. Their type names appear in the JSON Schema.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::agent::{Agent, Preset};
use crate::model::globs::Globs;
use crate::model::metric::Target;
use crate::model::task::CommandLine;

const TAKE_A_LINT: [&str; 8] = [
    "-A", "-W", "-D", "-F", "--allow", "--warn", "--deny", "--forbid",
];

/// Declares a wrapper type with a function that reads it, and with its schema. Serde's `untagged`
/// could read these too, but its errors cannot say what was expected.
macro_rules! value {
    ($name:ident($inner:ty), $read:ident, $schema:expr) => {
        #[derive(Clone, Debug)]
        pub struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<$name, D::Error> {
                let value = Value::deserialize(from)?;
                $read(&value).map($name).map_err(D::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

value!(List(Vec<String>), strings, strings_schema());
value!(GlobList(Vec<String>), globs, strings_schema());
value!(Commands(Vec<CommandLine>), commands, commands_schema());
value!(Command(CommandLine), command, strings_schema());
value!(Pattern(String), pattern, json_schema!({ "type": "string" }));
value!(
    MetricTarget(Target),
    target,
    json_schema!({ "type": ["number", "string"] })
);
value!(
    ClippyArgs(Option<Vec<String>>),
    clippy_args,
    json_schema!({ "type": ["boolean", "string", "array"], "items": { "type": "string" } })
);
value!(AgentName(Agent), agent, strings_schema());
value!(
    Reviewer(Option<Agent>),
    reviewer,
    json_schema!({ "type": ["boolean", "string", "array"], "items": { "type": "string" } })
);
value!(AgentList(Vec<Agent>), agents, commands_schema());
value!(Length(Duration), length, json_schema!({ "type": "string" }));
value!(
    Dollars(f64),
    dollars,
    json_schema!({ "type": "number", "exclusiveMinimum": 0 })
);

fn strings_schema() -> Schema {
    json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
}

fn commands_schema() -> Schema {
    json_schema!({ "type": ["string", "array"], "items": { "type": ["string", "array"] } })
}

/// The items of a list. Any other value stands for a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

fn strings(value: &Value) -> Result<Vec<String>, String> {
    items(value).iter().map(string).collect()
}

fn globs(value: &Value) -> Result<Vec<String>, String> {
    items(value).iter().map(glob).collect()
}

fn commands(value: &Value) -> Result<Vec<CommandLine>, String> {
    items(value).iter().map(command).collect()
}

fn reviewer(value: &Value) -> Result<Option<Agent>, String> {
    (*value != false).then(|| agent(value)).transpose()
}

fn agents(value: &Value) -> Result<Vec<Agent>, String> {
    items(value).iter().map(agent).collect()
}

fn string(value: &Value) -> Result<String, String> {
    match value.as_str() {
        Some(text) if text.contains('\0') => Err("a NUL character is not allowed".into()),
        Some(text) => Ok(text.into()),
        None => Err(format!("expected a string, found {value}")),
    }
}

fn glob(value: &Value) -> Result<String, String> {
    let text = string(value)?;
    if text.trim().is_empty() {
        return Err("a pattern cannot be empty".into());
    }
    let pattern = with_forward_slashes(&text);
    Globs::validate(&pattern)?;
    Ok(pattern)
}

/// A backslash before a name is a Windows separator. Before anything else it is an escape.
fn with_forward_slashes(pattern: &str) -> String {
    let mut converted = String::new();
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        let is_before_name = chars
            .peek()
            .is_some_and(|&next| next.is_alphanumeric() || "*._".contains(next));
        converted.push(if c == '\\' && is_before_name { '/' } else { c });
    }
    converted
}

/// A program and its arguments.
fn words(value: &Value) -> Result<Vec<String>, String> {
    let words = strings(value)?;
    if words.first().is_none_or(String::is_empty) {
        return Err("a command needs a program".into());
    }
    Ok(words)
}

fn command(value: &Value) -> Result<CommandLine, String> {
    let mut words = words(value)?;
    if value.is_array() {
        Ok(CommandLine::Words(words))
    } else {
        Ok(CommandLine::Shell(words.remove(0)))
    }
}

fn agent(value: &Value) -> Result<Agent, String> {
    if value.is_array() {
        return Ok(Agent::Command(words(value)?));
    }
    let name = string(value)?;
    if let Some(agent) = Agent::named(&name) {
        return Ok(agent);
    }
    let array = Value::from(shlex::split(&name).unwrap_or_default());
    Err(format!(
        "`{name}` is none of {} and `fix`; write a command as an array, such as {array}",
        Preset::listing()
    ))
}

/// What follows `cargo clippy`, or `None` for `false`. A lint or a group by itself is turned on.
fn clippy_args(value: &Value) -> Result<Option<Vec<String>>, String> {
    if let Some(is_on) = value.as_bool() {
        return Ok(is_on.then(Vec::new));
    }
    let texts = strings(value).ok();
    let mut words = Vec::new();
    for text in texts
        .filter(|_| *value != "true" && *value != "false")
        .ok_or(format!(
            "expected a boolean, lints or arguments, found {value}"
        ))?
    {
        words.extend(shlex::split(&text).ok_or("a quote is not closed")?);
    }
    // These are given anyway, and cargo refuses a flag that comes twice.
    words.retain(|word| !["--all-targets", "--workspace", "--all"].contains(&word.as_str()));
    if words.iter().any(|word| word == "--") {
        return Ok(Some(words));
    }
    let mut args = vec!["--".to_owned()];
    for word in words {
        let is_a_value = args
            .last()
            .is_some_and(|flag| TAKE_A_LINT.contains(&flag.as_str()));
        match word {
            _ if word.starts_with('-') || is_a_value => args.push(word),
            _ if word.contains("::") => args.extend(["-W".into(), word]),
            _ => args.extend(["-W".into(), format!("clippy::{word}")]),
        }
    }
    Ok(Some(args))
}

fn length(value: &Value) -> Result<Duration, String> {
    match value.as_str().map(humantime::parse_duration) {
        Some(Ok(length)) if !length.is_zero() => Ok(length),
        _ => Err(format!(
            "expected a length of time such as \"90s\" or \"2h\", found {value}"
        )),
    }
}

fn dollars(value: &Value) -> Result<f64, String> {
    match value.as_f64() {
        Some(amount) if amount > 0.0 => Ok(amount),
        _ => Err(format!(
            "expected US dollars as a number above 0, such as 5.0, found {value}"
        )),
    }
}

fn pattern(value: &Value) -> Result<String, String> {
    let text = string(value)?;
    match regex::Regex::new(&text) {
        Ok(regex) if regex.captures_len() > 1 => Ok(text),
        Ok(_) => Err(r"`pattern` needs a group around the number, as in 'found (\d+)'".into()),
        Err(error) => Err(format!("`pattern` is not valid: {error}")),
    }
}

fn target(value: &Value) -> Result<Target, String> {
    let share = value
        .as_str()
        .and_then(|text| text.strip_suffix('%')?.trim().parse::<f64>().ok());
    match (value.as_f64(), share) {
        (Some(number), _) => Ok(Target::Value(number)),
        (_, Some(share)) if share > 0.0 && share.is_finite() => Ok(Target::Share(share)),
        _ => Err(format!(
            "`target` is a number, or a gain over the start such as \"20%\", and not {value}"
        )),
    }
}
