//! The readers, on streams recorded from the real CLIs by tests/suite/real_clis.

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn recorded(name: &str, case: &str) -> Vec<Value> {
    let file = format!(
        "{}/tests/streams/{name}-{case}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    );
    std::fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn reply(name: &str, events: &[Value], end: End) -> Reply {
    let (preset, mut reading) = (named(name).unwrap(), Reading::default());
    events
        .iter()
        .for_each(|event| (preset.read)(&mut reading, event));
    preset.conclude(
        reading,
        &Output {
            end,
            stdout: String::new(),
            stderr: String::new(),
        },
    )
}

#[test]
fn a_finished_call_gives_its_answer_tokens_and_any_cost() {
    for preset in ALL {
        let Reply { call, answer, .. } = reply(
            preset.name,
            &recorded(preset.name, "success"),
            End::Exited(0),
        );
        assert_eq!(
            (call.ending, &*answer),
            (Ending::Finished, "Fixed it."),
            "{}",
            preset.name
        );
        assert_eq!(
            (call.usage.tokens, call.denials.len()),
            (Some(4 * 740), 0),
            "{}",
            preset.name
        );
        assert_eq!(
            call.usage.cost.map(|cost| cost > 0.0),
            preset.reports_cost.then_some(true),
            "{}",
            preset.name
        );
    }
}

#[test]
fn a_refused_key_and_a_usage_limit_are_told_apart_and_cost_nothing() {
    let ends = [
        ("claude", End::Stopped, 1),
        ("codex", End::Stopped, 1),
        ("gemini", End::Exited(145), 173),
        ("opencode", End::Exited(1), 1),
    ];
    for (name, after_401, after_429) in ends {
        let cases = [
            ("401", after_401, Ending::LoginFailed),
            ("429", End::Exited(after_429), Ending::UsageLimit),
        ];
        for (case, end, expected) in cases {
            let call = reply(name, &recorded(name, case), end).call;
            assert_eq!(
                (call.ending, call.usage),
                (expected, Usage::NOTHING),
                "{name} {case}"
            );
            assert!(!call.error.is_empty(), "{name} {case}");
        }
    }
}

#[test]
fn a_denial_names_what_was_denied() {
    let expected = [
        ("claude", "Bash(git commit --allow-empty -m mine)"),
        ("codex", "edit /project/.git/COMMIT_EDITMSG"),
        (
            "gemini",
            "run_shell_command(git commit --allow-empty -m mine)",
        ),
        ("opencode", "bash(git commit --allow-empty -m mine)"),
    ];
    for (name, denial) in expected {
        let call = reply(name, &recorded(name, "denied"), End::Exited(0)).call;
        assert_eq!(
            (call.ending, call.denials.last()),
            (Ending::Finished, Some(&denial.into())),
            "{name}"
        );
    }
}

#[test]
fn a_gemini_denial_among_parallel_calls_names_the_right_one() {
    let mut events = recorded("gemini", "denied");
    let result = events
        .iter()
        .position(|event| event["type"] == "tool_result")
        .unwrap();
    events.insert(
        result,
        json!({"type": "tool_use", "tool_name": "glob", "tool_id": "other"}),
    );
    assert!(reply("gemini", &events, End::Exited(0)).call.denials[0].contains("git commit"));
}

#[test]
fn talk_of_a_limit_in_an_answer_or_a_tools_output_is_no_limit() {
    for preset in ALL {
        let stream = json!(recorded(preset.name, "success")).to_string();
        let talk = "usage limit: 429 Too Many Requests, status 401";
        let events: Vec<_> =
            serde_json::from_str(&stream.replace("Fixed it.", talk).replace("3 passed", talk))
                .unwrap();
        assert_eq!(
            reply(preset.name, &events, End::Exited(0)).call.ending,
            Ending::Finished
        );
        assert_eq!(
            reply(preset.name, &events, End::Exited(1)).call.ending,
            Ending::Failed
        );
    }
}

#[test]
fn a_login_that_recovers_is_no_failure() {
    for name in ["claude", "codex"] {
        let events = [recorded(name, "401"), recorded(name, "success")].concat();
        assert_eq!(
            reply(name, &events, End::Exited(0)).call.ending,
            Ending::Finished,
            "{name}"
        );
    }
}

#[test]
fn a_call_that_is_cut_off_is_never_taken_to_be_free() {
    for preset in ALL {
        let events = recorded(preset.name, "success");
        for end in [End::TimedOut, End::Exited(1)] {
            let usage = reply(preset.name, &events[..events.len() - 1], end)
                .call
                .usage;
            assert!(
                usage.tokens != Some(0) && usage.cost != Some(0.0),
                "{}: {usage:?}",
                preset.name
            );
        }
    }
}

#[test]
fn a_model_that_opencode_has_no_price_for_has_an_unknown_cost() {
    let mut events = recorded("opencode", "success");
    events
        .iter_mut()
        .for_each(|event| event["part"]["cost"] = json!(0));
    assert_eq!(
        reply("opencode", &events, End::Exited(0)).call.usage.cost,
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
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_stream_of_another_shape_still_counts_as_a_failed_call(
        name in prop::sample::select(crate::task::Agent::PRESETS.to_vec()),
        case in prop::sample::select(vec!["success", "denied", "429"]),
        path in prop::collection::vec(0..20usize, 0..4),
        junk in prop::sample::select(vec![json!(null), json!(u64::MAX), json!(-1.5), json!("é"), json!([[]])]),
    ) {
        let mut events = recorded(name, case);
        events.iter_mut().for_each(|event| damage(event, &path, &junk));
        prop_assert_ne!(reply(name, &events, End::Exited(1)).call.ending, Ending::Finished);
    }
}
