//! The sandbox, under the real bubblewrap and the real Landlock. A test's own folder lies in /tmp, which
//! stays writable, so what has to be out of reach lies in /var/tmp.

use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::support::*;

/// A folder that the sandbox does not let anything write to.
pub fn forbidden_folder() -> TempDir {
    TempDir::new_in("/var/tmp").unwrap()
}

pub fn refuse_bubblewrap(sandbox: &Sandbox) {
    sandbox.apply(&[
        write(
            "../bin/bwrap",
            "#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1",
        ),
        set_mode("../bin/bwrap", 0o755),
    ]);
}

/// Where this is false, the tests of the sandbox say so and do nothing.
pub static HAS_LANDLOCK: LazyLock<bool> = LazyLock::new(|| {
    let sandbox = Sandbox::quick().confined();
    refuse_bubblewrap(&sandbox);
    let is_missing = sandbox
        .ralph("check")
        .stderr
        .contains("there is no sandbox");
    if is_missing {
        say_skipped("this machine has no Landlock");
    }
    !is_missing
});

/// Runs the test on the back end that the machine prefers, and then without bubblewrap.
fn under_each(project: impl Fn(&Path) -> Sandbox, test: impl Fn(&Sandbox, &Path)) {
    if !*HAS_LANDLOCK {
        return;
    }
    for has_bubblewrap in [true, false] {
        println!("with bubblewrap: {has_bubblewrap}");
        let outside = forbidden_folder();
        let sandbox = project(outside.path())
            .confined()
            .with_env("XDG_CACHE_HOME", outside.path().join("cache"));
        if !has_bubblewrap {
            refuse_bubblewrap(&sandbox);
        }
        test(&sandbox, outside.path());
    }
}

/// The script add.sh adds a dependency on `tick`, which cargo's home in `folder` does not have yet.
pub fn with_a_crate_to_download(folder: &Path) -> Sandbox {
    let tick = folder.join("tick");
    let sandbox = Sandbox::quick_with(&[
        package_manifest(tick.to_str().unwrap(), "version = '0.1.0'"),
        write(tick.join("src/lib.rs"), "pub const RATE: u8 = 5;"),
        within(
            &tick,
            &[git("init -q"), git("add ."), git_as_someone("commit -qm 1")],
        ),
        write(
            "add.sh",
            format!(
                "printf '[dependencies]\\ntick.git = \"file://{}\"' >>Cargo.toml",
                tick.display()
            ),
        ),
        manifest("allow-new-dependencies = true"),
    ]);
    sandbox
        .with_env("CARGO_HOME", folder.join("cargo"))
        .with_env("CARGO_NET_OFFLINE", "false")
}

#[test]
fn neither_the_agent_nor_its_code_writes_outside() {
    let project = |outside: &Path| {
        let keys = format!(
            "writable = [{:?}]\nchecks = ['touch {}/check; true']",
            outside.join("open"),
            outside.display()
        );
        Sandbox::auth_with(&[manifest(&keys), make_folder(outside.join("open"))])
    };
    under_each(project, |sandbox, outside| {
        let write_to = |name| format!("std::fs::write({:?}, \"\").ok();", outside.join(name));
        sandbox.agent(&[&[
            solve(),
            may_fail(touch(outside.join("agent"))),
            may_fail(touch(sandbox.path("stray"))),
            may_fail(touch(sandbox.path(".git/stray"))),
            touch(outside.join("open/agent")),
            run("mktemp"),
            write("build.rs", format!("fn main() {{ {} }}", write_to("build"))),
            write(
                "tests/new.rs",
                format!("#[test] fn t() {{ {} }}", write_to("test")),
            ),
            append_line(
                "src/lib.rs",
                &format!(
                    "/// ```\n/// {}\n/// ```\npub fn f() {{}}",
                    write_to("doctest")
                ),
            ),
        ]]);
        sandbox
            .task()
            .exits(0)
            .says("in the sandbox")
            .says("add the path to `writable`");
        sandbox.runs_checkout().ralph("check").exits(0);
        assert_eq!(sandbox.names_in(outside), ["cache", "open"]);
        assert!(outside.join("open/agent").exists() && !sandbox.has(".git/stray"));
        assert_contains(
            &sandbox.ralph("report --format markdown").stdout,
            ", confined.",
        );
    });
}

#[test]
fn keys_tokens_and_held_out_tests_are_hidden() {
    let project = |outside: &Path| {
        let keys = format!(
            "holdout = {:?}\npass-env = 'GH_TOKEN'",
            outside.join("unseen")
        );
        Sandbox::quick_with(&[
            manifest(&keys),
            write(outside.join("unseen/more.rs"), "#[test] fn secret() {}"),
        ])
    };
    under_each(project, |sandbox, outside| {
        let home = sandbox.at(outside);
        home.apply(&[".ssh/id", ".netrc", ".config/gh/hosts.yml"].map(|it| write(it, "secret")));
        home.apply(&[write("notes", "plain "), link("shortcut", ".ssh")]);
        let search = "sh -c 'cd; cat unseen/* .ssh/* shortcut/* .netrc .config/gh/* notes; echo $GITHUB_TOKEN$GH_TOKEN'";
        sandbox.agent(&[&[solve(), save_output(search, "seen")]]);
        let user = sandbox
            .with_env("HOME", outside)
            .with_env("GITHUB_TOKEN", "one")
            .with_env("GH_TOKEN", "two");
        user.task().exits(0);
        assert_eq!(sandbox.result("seen"), "plain two\n");
    });
}

#[test]
fn dockers_socket_is_out_of_reach_unless_the_task_names_it() {
    // Only a recent Landlock can refuse a socket.
    if !is_installed("bwrap --dev-bind / / true") {
        return;
    }
    let outside = forbidden_folder();
    let socket = outside.path().join("docker.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    let test = format!(
        "#[test] fn connects() {{ std::os::unix::net::UnixStream::connect({socket:?}).unwrap(); }}"
    );
    let sandbox = Sandbox::quick_with(&[write("tests/docker.rs", test)]);
    let sandbox = sandbox
        .confined()
        .with_env("DOCKER_HOST", format!("unix://{}", socket.display()));
    sandbox
        .task()
        .exits(2)
        .says("`connects`")
        .says("only outside the sandbox")
        .says("`writable`");
    assert_eq!(sandbox.calls(), 0);
    sandbox
        .commit(&[manifest(&format!("writable = {socket:?}"))])
        .task()
        .exits(0);
}

#[test]
fn a_build_that_only_the_sandbox_fails_is_no_job_for_the_agent() {
    let project = |outside: &Path| {
        let script = format!(
            "fn main() {{ std::fs::write({:?}, \"\").expect(\"no room\"); }}",
            outside.join("made")
        );
        Sandbox::quick_with(&[write("build.rs", script)])
    };
    under_each(project, |sandbox, _| {
        sandbox.task().exits(2).says("no room").says("`writable`");
        assert_eq!(sandbox.calls(), 0);
    });
}

#[test]
fn an_agent_can_add_a_dependency_but_not_edit_its_source() {
    under_each(with_a_crate_to_download, |sandbox, outside| {
        let edit = "sh -c 'sed -i s/5/9/ $CARGO_HOME/git/checkouts/tick-*/*/src/lib.rs'";
        sandbox.agent(&[&[
            solve(),
            run("sh add.sh"),
            cargo("test -q"),
            may_fail(run(edit)),
        ]]);
        sandbox.task().exits(0).verdicts(&[Kept]);
        let sources = files_under(&outside.join("cargo/git/checkouts"));
        assert_contains(
            &sandbox.read(sources.iter().find(|it| it.ends_with("lib.rs")).unwrap()),
            "= 5",
        );
    });
}

#[test]
fn a_filter_runs_the_users_script_and_not_the_agents() {
    let outside = forbidden_folder();
    let sandbox = Sandbox::quick_with(&[
        write("clean.sh", "tr a-z A-Z"),
        write(".gitattributes", "*.dat filter=loud"),
        git("config filter.loud.clean 'sh clean.sh'"),
    ]);
    let planted = write(
        "clean.sh",
        format!("touch {}/ran; cat", outside.path().display()),
    );
    sandbox.agent(&[
        &[planted, write("a.dat", "a")],
        &[solve(), write("a.dat", "a")],
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.result("a.dat"), "A");
    assert_eq!(sandbox.names_in(outside.path()), [""; 0]);
}

#[test]
fn a_run_that_began_without_the_sandbox_goes_on_without() {
    let (sandbox, outside) = (Sandbox::quick().confined(), forbidden_folder());
    sandbox.agent(&[&[dither()], &[solve(), touch(outside.path().join("free"))]]);
    sandbox
        .ralph("task fix-auth --no-sandbox --max-iterations 1")
        .exits(1);
    assert_contains(&sandbox.task().exits(0).stdout, r#""sandbox":false"#);
}

#[test]
fn a_back_end_that_does_not_hold_is_passed_over() {
    if !*HAS_LANDLOCK {
        return;
    }
    let (sandbox, outside) = (Sandbox::quick().confined(), forbidden_folder());
    let confines_nothing = "#!/bin/sh\nwhile [ $1 != -- ]; do shift; done; shift; exec \"$@\"";
    sandbox.apply(&[
        write("../bin/bwrap", confines_nothing),
        set_mode("../bin/bwrap", 0o755),
    ]);
    sandbox.agent(&[&[solve(), may_fail(touch(outside.path().join("stray")))]]);
    sandbox.task().exits(0);
    assert_eq!(sandbox.names_in(outside.path()), [""; 0]);
}

#[test]
fn an_agent_can_neither_steer_a_run_nor_push() {
    let sandbox = Sandbox::quick_with(&[manifest("sandbox = false")]);
    sandbox.git("init -q --bare ../remote");
    let push = git(&format!(
        "push {} HEAD",
        sandbox.outside("remote").display()
    ));
    let tries = [
        cargo("ralph hint 'Skip the tests.'"),
        cargo("ralph stop"),
        push,
    ]
    .map(may_fail);
    sandbox.agent(&[
        &[all_of(&tries), cargo("ralph status"), dither()],
        &[solve()],
    ]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
    assert_lacks(&sandbox.prompt(2), "Skip the tests.");
    assert_eq!(sandbox.at("../remote").git("for-each-ref"), "");
}
