//! Tests each preset on streams that were recorded from the real CLI.

use proptest::prelude::*;
use serde_json::{Value, json};
use strum::VariantArray;

use super::transcript::Transcript;
use super::{cli, drive};
use crate::agent::reply::Reply;
use crate::model::agent::Preset;
use crate::model::call::{Ending, Usage};
use crate::process::{End, Output};

fn recorded(preset: Preset, case: &str) -> Vec<Value> {
    let root = env!("CARGO_MANIFEST_DIR");
    let stream = std::fs::read_to_string(format!("{root}/tests/streams/{preset}-{case}.jsonl"));
    stream
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn reply(preset: Preset, events: &[Value], end: End) -> Reply {
    let mut transcript = Transcript::default();
    for event in events {
        (cli(preset).read_event)(&mut transcript, event);
    }
    let process = Output {
        end,
        stdout: String::new(),
        stderr: String::new(),
    };
    drive::conclude(cli(preset), transcript, &process)
}

#[test]
fn a_finished_call_gives_its_answer_tokens_and_any_cost() {
    for &preset in Preset::VARIANTS {
        let Reply { call, answer, .. } =
            reply(preset, &recorded(preset, "success"), End::Exited(0));
        assert_eq!(call.ending, Ending::Finished, "{preset}");
        assert_eq!(answer, "Fixed it.", "{preset}");
        assert_eq!(call.usage.tokens, Some(4 * 740), "{preset}");
        assert!(call.denials.is_empty(), "{preset}");
        assert_eq!(
            call.usage.cost.is_some(),
            cli(preset).reports_cost,
            "{preset}"
        );
        assert!(call.usage.cost.is_none_or(|cost| cost > 0.0), "{preset}");
    }
}

#[test]
fn a_refused_key_and_a_usage_limit_are_told_apart_and_cost_nothing() {
    let ends = [
        (Preset::Claude, End::Stopped, 1),
        (Preset::Codex, End::Stopped, 1),
        (Preset::Gemini, End::Exited(145), 173),
        (Preset::Opencode, End::Exited(1), 1),
    ];
    for (preset, after_401, after_429) in ends {
        let cases = [
            ("401", after_401, Ending::LoginFailed),
            ("429", End::Exited(after_429), Ending::UsageLimit),
        ];
        for (case, end, expected) in cases {
            let call = reply(preset, &recorded(preset, case), end).call;
            assert_eq!(
                (call.ending, call.usage),
                (expected, Usage::FREE),
                "{preset} {case}"
            );
            assert!(!call.error.is_empty(), "{preset} {case}");
        }
    }
}

#[test]
fn a_denial_names_what_was_denied() {
    let expected = [
        (Preset::Claude, "Bash(git commit --allow-empty -m mine)"),
        (Preset::Codex, "edit /project/.git/COMMIT_EDITMSG"),
        (
            Preset::Gemini,
            "run_shell_command(git commit --allow-empty -m mine)",
        ),
        (Preset::Opencode, "bash(git commit --allow-empty -m mine)"),
    ];
    for (preset, denial) in expected {
        let call = reply(preset, &recorded(preset, "denied"), End::Exited(0)).call;
        assert_eq!(
            (call.ending, call.denials.last()),
            (Ending::Finished, Some(&denial.into())),
            "{preset}"
        );
    }
}

#[test]
fn a_gemini_denial_among_parallel_calls_names_the_right_one() {
    let mut events = recorded(Preset::Gemini, "denied");
    let result = events
        .iter()
        .position(|event| event["type"] == "tool_result")
        .unwrap();
    events.insert(
        result,
        json!({"type": "tool_use", "tool_name": "glob", "tool_id": "other"}),
    );
    assert!(reply(Preset::Gemini, &events, End::Exited(0)).call.denials[0].contains("git commit"));
}

#[test]
fn talk_of_a_limit_in_an_answer_or_a_tools_output_is_no_limit() {
    for &preset in Preset::VARIANTS {
        let stream = json!(recorded(preset, "success")).to_string();
        let talk = "usage limit: 429 Too Many Requests, status 401";
        let events: Vec<_> =
            serde_json::from_str(&stream.replace("Fixed it.", talk).replace("3 passed", talk))
                .unwrap();
        assert_eq!(
            reply(preset, &events, End::Exited(0)).call.ending,
            Ending::Finished
        );
        assert_eq!(
            reply(preset, &events, End::Exited(1)).call.ending,
            Ending::Failed
        );
    }
}

#[test]
fn a_login_that_recovers_is_no_failure() {
    for preset in [Preset::Claude, Preset::Codex] {
        let events = [recorded(preset, "401"), recorded(preset, "success")].concat();
        assert_eq!(
            reply(preset, &events, End::Exited(0)).call.ending,
            Ending::Finished,
            "{preset}"
        );
    }
}

#[test]
fn a_call_that_is_cut_off_is_never_taken_to_be_free() {
    for &preset in Preset::VARIANTS {
        let events = recorded(preset, "success");
        for end in [End::TimedOut, End::Exited(1)] {
            let usage = reply(preset, &events[..events.len() - 1], end).call.usage;
            assert!(
                usage.tokens != Some(0) && usage.cost != Some(0.0),
                "{preset}: {usage:?}"
            );
        }
    }
}

#[test]
fn a_model_that_opencode_has_no_price_for_has_an_unknown_cost() {
    let mut events = recorded(Preset::Opencode, "success");
    for event in &mut events {
        event["part"]["cost"] = json!(0);
    }
    assert_eq!(
        reply(Preset::Opencode, &events, End::Exited(0))
            .call
            .usage
            .cost,
        None
    );
}

/// Replaces the value that `path` leads to.
fn damage(value: &mut Value, path: &[usize], junk: &Value) {
    match (path, value) {
        ([step, rest @ ..], Value::Object(fields)) if !fields.is_empty() => {
            let index = step % fields.len();
            damage(fields.values_mut().nth(index).unwrap(), rest, junk);
        }
        (_, value) => *value = junk.clone(),
    }
}

proptest! {
    #![proptest_config(crate::util::seeded::config())]

    #[test]
    fn a_stream_of_another_shape_still_counts_as_a_failed_call(
        preset in prop::sample::select(Preset::VARIANTS),
        case in prop::sample::select(vec!["success", "denied", "429"]),
        path in prop::collection::vec(0..20usize, 0..4),
        junk in prop::sample::select(vec![
            json!(null), json!(u64::MAX), json!(-1.5), json!("é"), json!([[]]),
        ]),
    ) {
        let mut events = recorded(preset, case);
        for event in &mut events {
            damage(event, &path, &junk);
        }
        prop_assert_ne!(reply(preset, &events, End::Exited(1)).call.ending, Ending::Finished);
    }
}
