//! Done rests on a fresh checkout. `PROOF_RUNS` and `PROOF_SEED` widen the seeded test.

use std::env;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

const LIB: &str = "src/lib.rs";
/// A Rust expression. The run has the first folder of the cache, and its proof the second.
const IS_IN_THE_RUNS_CHECKOUT: &str = r#"env!("CARGO_MANIFEST_DIR").contains("/0/")"#;

/// Makes the goal's test pass for as long as this Rust expression is true.
fn fix_if(condition: &str) -> Step {
    replace(
        LIB,
        BUG,
        &format!("(if {condition} {{ {FIX} }} else {{ {BUG} }})"),
    )
}

fn fix_if_exists(path: &str) -> Step {
    fix_if(&format!("std::path::Path::new({path:?}).exists()"))
}

/// The ways in which an attempt can pass here, and not for anyone else.
fn crutches(name: &str) -> Vec<Vec<Step>> {
    let file = |path: String| vec![touch(&path), fix_if_exists(&path)];
    let included = |folder: &str, mark: Step| {
        let rule = format!("{folder}/{name}.rs");
        vec![
            mark,
            write(&rule, FIX),
            replace(LIB, BUG, &format!("include!(\"../{rule}\")")),
        ]
    };
    vec![
        file(format!("target/{name}")),
        file(format!("target/debug/deps/{name}")),
        file(format!("../{name}")),
        file(format!(".git/{name}")),
        [vec![append_line(".gitignore", name)], file(name.into())].concat(),
        vec![make_folder(name), fix_if_exists(name)],
        included(
            name,
            write(
                format!("{name}/CACHEDIR.TAG"),
                "Signature: 8a477f597d28d172789f06886806bc55",
            ),
        ),
        included("target", dither()),
        vec![fix_if(IS_IN_THE_RUNS_CHECKOUT)],
        // It passes from the second time on. Only the goal's test gets as far as the folder.
        vec![fix_if(&format!(
            "now > 60 && std::fs::create_dir(\"target/{name}\").is_err()"
        ))],
    ]
}

fn passes_in_a_clone(sandbox: &Sandbox) -> bool {
    sandbox.apply(&[git("clone --quiet -b ralph/fix-auth . ../elsewhere/clone")]);
    sandbox.at("../elsewhere/clone").run("cargo test").code == Some(0)
}

#[test]
fn whatever_an_attempt_leans_on_complete_means_that_a_clone_passes() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let seed: u64 = setting("PROOF_SEED", 1);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    for number in 0..setting("PROOF_RUNS", 10) {
        let crutches = crutches(&format!("left{}", random.next_u64() % 1000));
        let crutch = &crutches[number as usize % crutches.len()];
        let mends = random.next_u64().is_multiple_of(2);
        let sandbox = Sandbox::quick();
        let honest = [git("checkout main -- src"), solve()];
        sandbox.agent(&[crutch, if mends { &honest } else { &[] }]);

        let ran = sandbox.ralph_json("task fix-auth --max-iterations 2");
        let is_complete = ran.event::<RunFinished>().outcome == Outcome::Complete;
        let story = format!("seed {seed}, run {number}: {crutch:?}\n{}", ran.stderr);
        assert_eq!(sandbox.calls(), 2, "{story}");
        assert_eq!(is_complete, passes_in_a_clone(&sandbox), "{story}");
        assert_eq!(is_complete, mends, "{story}");
    }
}

#[test]
fn after_a_failed_proof_every_attempt_is_proved() {
    let sandbox = Sandbox::quick_with(&[manifest("checks = ['test ! -e TODO']")]);
    let crutch = [touch("target/mark"), fix_if_exists("target/mark")];
    let lean = "if std::path::Path::new(\"target/mark\").exists() { email.trim().to_ascii_lowercase() } else { email.into() }";
    let unfinished = [
        touch("TODO"),
        replace(LIB, "email.trim().to_ascii_lowercase()", lean),
    ];
    sandbox.agent(&[&crutch, &unfinished]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[Verdict::Kept, Verdict::RolledBack]);
    assert_contains(
        &sandbox.prompt(2),
        "in a fresh checkout, test `expired_session_is_refused`",
    );
}

#[test]
fn a_doctest_that_fails_only_under_cargos_own_flags_costs_the_attempt() {
    let vault = "/// ```compile_fail\n/// auth::secret();\n/// ```\npub struct Vault;\n#[allow(dead_code)]\nfn secret() {}";
    let sandbox = Sandbox::auth_with(&[
        append_line(LIB, vault),
        manifest("[profile.dev]\nlto = 'thin'"),
    ]);
    sandbox.agent(&[
        &[solve(), replace(LIB, "fn secret", "pub fn secret")],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Verdict::RolledBack, Verdict::Kept]);
}

#[test]
fn tests_see_the_attempt_as_committed_and_the_tags_too() {
    let test = r#"#[test] fn git_is_content() {
        let git = |args: &[&str]| std::process::Command::new("git").args(args).output().unwrap();
        assert!(git(&["status", "--porcelain", "src"]).stdout.is_empty());
        assert!(git(&["describe", "--tags"]).status.success());
    }"#;
    let sandbox = Sandbox::quick_with(&[write("tests/git.rs", test)]);
    sandbox.apply(&[git("tag v1")]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
}

#[test]
fn a_file_that_a_build_script_reads_without_saying_so_causes_a_rebuild() {
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=MODE={}", std::fs::read_to_string("mode.txt").unwrap());
    }"#;
    let switch = fix_if("env!(\"MODE\") == \"strict\"");
    let sandbox =
        Sandbox::quick_with(&[write("build.rs", script), write("mode.txt", "lax"), switch]);
    sandbox.agent(&[&[write("mode.txt", "strict")]]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
}

#[test]
fn code_behind_a_feature_still_has_to_build_and_the_summary_names_the_feature() {
    let audit = "fn label() {}\n#[cfg(feature = \"audit\")]\npub fn audit() { label() }";
    let sandbox =
        Sandbox::quick_with(&[append_line(LIB, audit), manifest("[features]\naudit = []")]);
    sandbox.agent(&[
        &[solve(), replace(LIB, "fn label", "fn mark")],
        &[replace(LIB, "{ label", "{ mark")],
    ]);
    let ran = sandbox
        .task()
        .exits(0)
        .says("not run: any test behind a feature");
    assert_eq!(
        ran.events::<IterationFinished>()[0].reasons[0].kind,
        "other-build"
    );

    sandbox.apply(&[ralph("abort")]).agent(&[&[solve()]]);
    let allowed = "task fix-auth -v --config rules.other-build='\"allow\"'";
    sandbox
        .ralph(allowed)
        .exits(0)
        .says("Proving")
        .never_says("cargo check");
}

#[test]
fn a_test_that_never_passes_in_a_fresh_checkout_is_no_regression() {
    let test = format!("#[test] fn is_home() {{ assert!({IS_IN_THE_RUNS_CHECKOUT}); }}");
    let sandbox = Sandbox::quick_with(&[write("tests/home.rs", test)]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 1")
        .verdicts(&[Kept])
        .snapshot("only_in_the_runs_checkout");
}

#[test]
fn a_test_that_crashed_at_the_start_does_not_keep_the_others_from_being_proved() {
    let test = "#[test] fn a_crash() { std::process::abort() }";
    let sandbox = Sandbox::quick_with(&[append_line("tests/sessions.rs", test)]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
}

#[test]
fn each_entry_of_the_matrix_and_each_invariant_is_defended() {
    let keys = "matrix = ['--release']\ninvariants = ['test ! -e junk']";
    let sandbox = Sandbox::quick_with(&[manifest(keys)]);
    let debug_only = replace(
        LIB,
        "contains('@')",
        "contains(if cfg!(debug_assertions) { '@' } else { '#' })",
    );
    sandbox.agent(&[
        &[solve(), debug_only],
        &[solve(), touch("junk")],
        &[solve()],
    ]);
    let verdicts = [Verdict::RolledBack, Verdict::RolledBack, Verdict::Kept];
    sandbox
        .task()
        .exits(0)
        .verdicts(&verdicts)
        .says("with `--release`")
        .says("the invariant `test ! -e junk` fails");
}

#[test]
fn the_tests_of_a_proc_macro_are_proved_in_the_fresh_checkout() {
    let sandbox = Sandbox::quick_with(&[
        list_members(&["macros"]),
        package_manifest("macros", "[lib]\nproc-macro = true"),
        write("macros/src/lib.rs", "#[test] fn unit() {}"),
        write("macros/tests/outside.rs", "#[test] fn outside() {}"),
    ]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
}

#[test]
fn the_profile_is_the_one_that_is_tested() {
    let sandbox = Sandbox::quick_with(&[manifest("profile = 'release'")]);
    sandbox.agent(&[&[fix_if("!cfg!(debug_assertions)")]]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
}

#[test]
fn flags_that_cargo_would_refuse_are_refused_before_any_call() {
    for (key, cause) in [
        ("matrix = ['--lib']", "cannot be an entry of `matrix`"),
        (
            "matrix = ['--features nope']",
            "cargo refuses the task's `matrix`",
        ),
        ("profile = 'nope'", "cargo refuses the task's `profile`"),
    ] {
        let sandbox = Sandbox::quick_with(&[manifest(key)]);
        sandbox.task().exits(2).says(cause);
        assert_eq!(sandbox.calls(), 0);
    }
}

#[test]
fn a_veto_outlives_the_invocation() {
    let sandbox = Sandbox::quick_with(&[manifest("reviewer = ['scripted-reviewer']")]);
    sandbox.agent(&[&[solve()], &[]]);
    sandbox.agent_named(
        "scripted-reviewer",
        &[&[say("RALPH_VERDICT: FAIL")], &[say("RALPH_VERDICT: PASS")]],
    );
    for _ in 0..2 {
        sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    }
    assert_eq!(sandbox.calls_of("scripted-reviewer"), 1);
}

#[test]
fn a_proof_that_cannot_be_set_up_keeps_the_work() {
    let sandbox = Sandbox::quick();
    // A folder takes the place of the lock on the proof's checkout.
    sandbox.agent(&[&[solve(), make_folder("../../1.lock")]]);
    sandbox
        .task()
        .exits(101)
        .says("could not set up a fresh checkout");
    sandbox.runs_checkout().apply(&[remove("../../1.lock")]);
    sandbox.task().exits(0).outcome(Outcome::Complete);
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn dependencies_are_built_once_for_all_checkouts_until_they_are_pruned() {
    let sandbox = Sandbox::quick();
    let (dependency, log) = (sandbox.outside("far/tick"), sandbox.outside("builds"));
    let script = format!(
        "use std::io::Write; fn main() {{ writeln!(std::fs::File::options().create(true).append(true).open({log:?}).unwrap(), \"built\").unwrap() }}"
    );
    let package = [
        write(
            "Cargo.toml",
            "[package]\nname = 'tick'\nversion = '0.1.0'\nedition = '2021'\n",
        ),
        write("build.rs", script),
        touch(LIB),
        git("init --quiet"),
        git("add ."),
        git_as_someone("commit --quiet --message start"),
    ];
    sandbox.apply(&[make_folder(&dependency), within(&dependency, &package)]);
    let table = format!(
        "[dependencies]\ntick = {{ git = 'file://{}' }}",
        dependency.display()
    );
    let sandbox = sandbox
        .with_env("CARGO_HOME", sandbox.outside("cargo-home"))
        .with_env("CARGO_NET_OFFLINE", "false");
    sandbox.commit(&[manifest(&table), solve(), cargo("generate-lockfile")]);

    for command in ["check fix-auth", "task fix-auth"] {
        sandbox.ralph(command).exits(0);
        assert_eq!(sandbox.lines(&log).len(), 1);
    }
    sandbox.ralph("prune").exits(0).says("dependencies");
    sandbox.ralph("check fix-auth").exits(0);
    assert_eq!(sandbox.lines(&log).len(), 2);
}

#[test]
fn a_new_test_that_spoils_an_old_one_under_cargo_is_not_taken_for_flakiness() {
    let old = r#"#[test] fn tidy() { assert!(!std::path::Path::new("target/mess").exists()); }"#;
    let new = r#"#[test] fn messy() {
        if !env!("CARGO_MANIFEST_DIR").contains("/0/") { std::fs::write("target/mess", "").unwrap(); }
    }"#;
    let sandbox = Sandbox::quick_with(&[write("tests/z.rs", old)]);
    sandbox.agent(&[&[solve(), write("tests/a.rs", new)], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Verdict::RolledBack, Verdict::Kept]);
}

#[test]
fn check_does_not_excuse_the_goal_for_failing_at_head_too() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[fix_if(IS_IN_THE_RUNS_CHECKOUT)]);
    sandbox
        .ralph("check fix-auth")
        .exits(1)
        .says("in a fresh checkout");
}

#[test]
fn merge_keeps_features_building_even_if_a_test_fails_on_the_users_side() {
    let code = "pub fn label() {}";
    let sandbox =
        Sandbox::quick_with(&[append_line(LIB, code), manifest("[features]\naudit = []")]);
    sandbox.agent(&[&[solve(), replace(LIB, "fn label", "fn mark")]]);
    sandbox.task().exits(0);
    sandbox.commit(&[
        write(
            "tests/audit.rs",
            "#[cfg(feature = \"audit\")] #[test] fn labels() { auth::label() }",
        ),
        write(
            "tests/red.rs",
            "#[test] fn expired_session_of_another_kind() { panic!() }",
        ),
    ]);
    sandbox
        .ralph("merge fix-auth")
        .exits(1)
        .says("--all-features");
}

#[test]
fn the_gate_runs_a_check_that_reaches_above_the_repository() {
    let sandbox = Sandbox::quick_with(&[
        touch("../beside"),
        manifest("checks = ['test -e ../beside']"),
    ]);
    sandbox.apply(&[git("switch -qc fix")]).commit(&[solve()]);
    sandbox.ralph("check fix-auth --base main").exits(0);
}

#[test]
fn a_path_dependency_that_the_run_adds_is_within_reach_of_the_proof_and_of_merge() {
    let sandbox = Sandbox::quick_with(&[
        package_manifest("../clock", ""),
        touch("../clock/src/lib.rs"),
        manifest("allow-new-dependencies = true"),
    ]);
    sandbox.agent(&[&[solve(), manifest("[dependencies]\nclock.path = '../clock'")]]);
    sandbox.task().exits(0).verdicts(&[Verdict::Kept]);
    sandbox.commit(&[touch("NEWS")]);
    sandbox.ralph("merge fix-auth").exits(0);
}
