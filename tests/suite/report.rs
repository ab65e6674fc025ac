//! The HTML page and the pull request's description.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::Sandbox;

const MARKUP: &str = "</pre><img src=x> ``` @everyone [link](https://example.org) | marker";

/// The text of a Markdown document outside its code, in which a renderer looks for mentions and links.
fn prose(markdown: &str) -> String {
    let (mut prose, mut in_code) = (String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?} in:\n{markdown}")
            }
            _ => {}
        }
    }
    prose
}

#[test]
fn a_report_has_the_evidence_and_keeps_an_agents_text_as_text() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("allow = ['src']").agent(&[
        &format!("spoil; echo '// {MARKUP}' >>src/lib.rs"),
        "touch '`<b>marker @everyone'",
        &format!("solve; printf '%s\\n' '```' '{MARKUP}'"),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "rolled-back", "kept"]);

    sandbox
        .ralph("report fix-auth --output ../out/run.html")
        .exits(0)
        .says("Wrote");
    let page = sandbox.read("../out/run.html");
    for expected in [
        "Evidence for done",
        "case_does_not_matter",
        "+    email.trim().to_owned()",
        "no cost",
        "img src=x",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
    for markup in ["<img", "<b>marker", "<script", "<link", "href=", "url("] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert_eq!(page.matches("<circle class=\"rollback\"").count(), 2);
    for cell in ["1, rolled back: fails", "from 0: fails", "from 3: passes"] {
        assert!(page.contains(&format!("<title>{cell}</title>")), "{cell}");
    }

    let markdown = sandbox
        .ralph("report --format markdown")
        .exits(0)
        .says(MARKUP)
        .says("<b>marker")
        .stdout;
    let prose = prose(&markdown);
    assert!(
        prose.contains("Evidence for done") && !prose.contains("marker"),
        "{markdown}"
    );
    sandbox.ralph("report -o ../run.md").exits(0);
    assert_eq!(sandbox.read("../run.md"), markdown);
    sandbox
        .ralph("report --output src")
        .exits(2)
        .says("could not write src");
}

#[test]
fn an_unfinished_run_is_reported_as_not_done_with_its_cost_even_once_merged() {
    let sandbox = Sandbox::of("auth");
    let result = r#"{"type":"result","subtype":"success","result":"","total_cost_usd":0.75,"usage":{"input_tokens":9}}"#;
    sandbox.agent(&[&format!("dither; echo '{result}'")]);
    sandbox.program(
        "claude",
        "case $1 in --version | --help) ;; *) exec scripted-agent ;; esac",
    );
    sandbox
        .ralph("task fix-auth --agent claude --max-iterations 2")
        .exits(1);
    sandbox.ralph("merge --force").exits(0);
    for format in ["html", "markdown"] {
        let report = sandbox
            .ralph(&format!("report fix-auth --format {format}"))
            .exits(0);
        let report = report
            .says("Not done")
            .says("max-iterations, merged")
            .says("expired_session_is_refused");
        assert!(!report.says("$1.50").stdout.contains("Evidence for done"));
    }
    sandbox
        .ralph("report")
        .says("Cost so far by iteration, between $0.000 and $1.50");
}
