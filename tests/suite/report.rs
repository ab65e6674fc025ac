//! The HTML page and the pull request's description.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::*;

const MARKUP: &str = "</pre><img src=x> ``` @everyone [link](https://example.org) | marker";

/// The text of a Markdown document outside its code, in which a renderer looks for mentions.
/// The document must have no link or image, and no HTML but our own fold.
fn prose(markdown: &str) -> String {
    let mut prose = String::new();
    let mut in_code = false;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            Event::Html(html)
                if html.starts_with("<details><summary>Made by") || html.trim() == "</details>" => {
            }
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
    let sandbox = Sandbox::auth_with(&[manifest("allow = ['src']")]);
    sandbox.agent(&[
        &[spoil(), append_line("src/lib.rs", &format!("// {MARKUP}"))],
        &[touch("`<b>marker @everyone")],
        &[
            solve(),
            say("```\n```"),
            say(MARKUP),
            say("RALPH_SUMMARY: <b>Tell</b> @everyone, and close #1 at https://example.org"),
        ],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, RolledBack, Kept]);

    sandbox
        .ralph("report fix-auth --output ../out/run.html")
        .exits(0)
        .says("Wrote")
        .snapshot("written");
    let page = sandbox.read("../out/run.html");
    for text in [
        "Evidence for done",
        "case_does_not_matter",
        "+    email.trim().to_owned()",
        "no cost",
        "img src=x",
    ] {
        assert_contains(&page, text);
    }
    for markup in ["<img", "<b>marker", "<script", "<link", "href=", "url("] {
        assert_lacks(&page, markup);
    }
    assert_eq!(page.matches(r#"<circle class="rollback""#).count(), 2);
    for cell in ["1, rolled back: fails", "from 0: fails", "from 3: passes"] {
        assert_contains(&page, &format!("<title>{cell}</title>"));
    }

    let markdown = sandbox
        .ralph("report --format markdown")
        .exits(0)
        .says("@everyone [link](https://example.org)")
        .says("<b>marker")
        .snapshot("markdown")
        .stdout;
    assert_contains(&prose(&markdown), "Evidence for done");
    assert_lacks(&prose(&markdown), "@everyone");
    for live in ["#1", "https:"] {
        assert_lacks(&prose(&markdown), live);
    }
    sandbox.ralph("report -o ../run.md").exits(0);
    assert_eq!(sandbox.read("../run.md"), markdown);
    sandbox
        .ralph("report --output src")
        .exits(2)
        .says("could not write src")
        .snapshot("cannot_write");
}

#[test]
fn an_unfinished_run_is_reported_as_not_done_with_its_cost_even_once_merged() {
    let result = serde_json::json!({
        "type": "result",
        "subtype": "success",
        "result": "",
        "total_cost_usd": 0.75,
        "usage": {"input_tokens": 9},
    });
    let sandbox = Sandbox::auth();
    sandbox.agent_named("claude", &[&[dither(), say(&result.to_string())]]);
    sandbox
        .ralph("task fix-auth --agent claude --max-iterations 2")
        .exits(1);
    sandbox.ralph("merge --force").exits(0);

    let report = |format: &str| {
        sandbox
            .ralph(&format!("report fix-auth --format {format}"))
            .exits(0)
            .says("Not done")
            .says("max-iterations, merged")
            .says("expired_session_is_refused")
            .says("$1.50")
            .never_says("Evidence for done")
    };
    report("html");
    report("markdown").snapshot("markdown_not_done");
    sandbox
        .ralph("report")
        .says("Cost so far by iteration, between $0.000 and $1.50");
    sandbox.ralph("log").exits(0).snapshot("log_with_costs");
}

#[test]
fn the_largest_attempts_are_explained_and_a_commit_has_its_whole_explanation() {
    let long = "The index is built once. ".repeat(60);
    let attempt = |name: &str, lines: usize, why: &str| {
        let answer = format!("{why}\nRALPH_SUMMARY: Add {name}");
        [write(name, "line\n".repeat(lines)), say(&answer)]
    };
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &attempt("first", 9, &long),
        &attempt("smallest", 1, "A typo."),
        &attempt("third", 3, "For the cache."),
        &attempt("fourth", 4, "Lookups were slow."),
        &attempt("fifth", 5, "So that users know."),
        &[solve(), say("It had no summary.")],
    ]);
    sandbox
        .ralph("task fix-auth --config max-stalls=9")
        .exits(0);

    sandbox
        .ralph("report --format markdown")
        .says(&format!("- Add first\n  > {}\n", long.trim()))
        .says("- Add smallest\n- Add third\n  > For the cache.\n")
        .says("- Iteration 6\n  > It had no summary.\n");
    assert_contains(&sandbox.git("log --format=%b --branches"), long.trim());
}
