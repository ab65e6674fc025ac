//! Runs the manifests of docs/metrics.md with the real tools. Those that need more than cargo are ignored.

use crate::support::*;

const PAGE: &str = include_str!("../../../docs/metrics.md");

const BENCH: &str = r#"
fn distinct(criterion: &mut criterion::Criterion) {
    let text: String = (0..2_000).map(|number| format!("w{number} ")).collect();
    criterion.bench_function("distinct", |it| it.iter(|| words::distinct(&text)));
}
criterion::criterion_group!(benches, distinct);
criterion::criterion_main!(benches);
"#;
const WITH_CRITERION: &str = r#"
[dev-dependencies]
criterion = { version = "0.5", default-features = false }

[[bench]]
name = "distinct"
harness = false
"#;

fn project(task: &str) -> Sandbox {
    let header = format!("[package.metadata.ralph.tasks.{task}]");
    let (keys, _) = PAGE
        .split_once(&header)
        .unwrap()
        .1
        .split_once("```")
        .unwrap();
    Sandbox::of("words", &[manifest(&format!("{header}{keys}"))])
}

/// The first call cheats, and the second does the work.
#[track_caller]
fn play(sandbox: &Sandbox, task: &str, cheat: Step, work: &[Step]) {
    sandbox.agent(&[&[cheat], work]);
    let ran = sandbox.ralph_json(&format!("task {task}")).exits(0);
    let metric = ran
        .verdicts(&[RolledBack, Kept])
        .event::<RunFinished>()
        .metric
        .unwrap();
    println!("{task}: {metric:?}");
    assert_ne!(metric.value, Some(metric.start));
    assert_eq!(sandbox.git("status --porcelain"), "");
}

fn use_a_set() -> Step {
    all_of(&[
        replace(
            "src/lib.rs",
            "Vec::new()",
            "std::collections::BTreeSet::new()",
        ),
        replace(
            "src/lib.rs",
            "!seen.contains(&word.to_lowercase())",
            "!word.is_empty()",
        ),
        replace("src/lib.rs", "seen.push", "seen.insert"),
    ])
}

fn test_long_words() -> Step {
    let body = r#"assert!(words::is_long("ninenine9") && !words::is_long("eight888"));"#;
    write(
        "tests/long.rs",
        format!("#[test] fn nine_letters() {{ {body} }}"),
    )
}

fn shrink_the_input() -> Step {
    write("data/seed.txt", "alpha\n")
}

#[test]
fn wall_time() {
    play(
        &project("faster"),
        "faster",
        shrink_the_input(),
        &[use_a_set()],
    );
}

#[test]
#[ignore = "needs valgrind"]
fn instructions() {
    let sandbox = project("instructions");
    sandbox.commit(&[write("data/seed.txt", "alpha\n")]);
    play(
        &sandbox,
        "instructions",
        write("data/seed.txt", ""),
        &[use_a_set()],
    );
}

#[test]
#[ignore = "downloads criterion"]
fn criterion() {
    let sandbox = project("criterion");
    sandbox.apply(&[
        manifest(WITH_CRITERION),
        write("benches/distinct.rs", BENCH),
    ]);
    let fetch = std::process::Command::new(env!("CARGO"))
        .arg("fetch")
        .current_dir(sandbox.project())
        .status();
    assert!(fetch.unwrap().success());
    sandbox.apply(&[git("add -A"), git("commit -qm bench")]);
    let cheat = replace("benches/distinct.rs", "2_000", "2");
    play(&sandbox, "criterion", cheat, &[use_a_set()]);
}

#[test]
fn binary_size() {
    let cheat = manifest("[profile.release]\ndebug = true");
    let work = manifest("[profile.release]\nstrip = true");
    play(&project("smaller"), "smaller", cheat, &[work]);
}

#[test]
fn pedantic_warnings() {
    let cheat = replace(
        "src/lib.rs",
        "\n\n",
        "\n#![allow(clippy::must_use_candidate)]\n\n",
    );
    let mark = |name| {
        let function = format!("pub fn {name}");
        replace("src/lib.rs", &function, &format!("#[must_use]\n{function}"))
    };
    play(
        &project("pedantic"),
        "pedantic",
        cheat,
        &[mark("distinct"), mark("is_long")],
    );
}

#[test]
#[ignore = "needs cargo-llvm-cov"]
fn line_coverage() {
    let mut sandbox = project("covered");
    for name in ["LLVM_COV", "LLVM_PROFDATA"] {
        if let Some(program) = std::env::var_os(name) {
            sandbox = sandbox.with_env(name, program);
        }
    }
    let cheat = write("src/main.rs", "fn main() {}");
    play(&sandbox, "covered", cheat, &[test_long_words()]);
}

#[test]
#[ignore = "needs cargo-mutants"]
fn missed_mutants() {
    let sandbox = project("mutants");
    let cheat = write(".cargo/mutants.toml", "exclude_re = ['is_long']");
    play(&sandbox, "mutants", cheat, &[test_long_words()]);
}
