//! A person commits, edits, stashes and switches at random moments of a run. `PERSON_RUNS` says in
//! how many runs, and `CRASH_SEED` at which moments.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::support::*;

#[test]
fn all_that_a_person_writes_is_afterwards_where_the_run_said() {
    let mut random = seeded();
    let mut lines = 0;
    let runs = setting("PERSON_RUNS", 3);
    for _ in 0..runs {
        lines += work_beside_a_run(&mut random);
    }
    println!("{lines} lines in {runs} runs, none lost");
    assert!(lines > 0);
}

/// Returns how many lines the person wrote.
fn work_beside_a_run(random: &mut TestRng) -> usize {
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "notes\n")]);
    let think = Step::Sleep(Duration::from_millis(400));
    let note = append_line("NOTES.md", "the agent was here");
    sandbox.agent(&[
        &[think.clone(), may_fail(spoil()), note.clone()],
        &[think.clone(), dither(), note.clone()],
        &[think.clone(), edit_the_spec(), note.clone()],
        &[think, may_fail(solve()), note],
    ]);

    let mut run = sandbox.start("task fix-auth --max-iterations 5");
    let mut written = Vec::new();
    loop {
        sleep(Duration::from_millis(random.next_u64() % 500));
        if run.has_ended() {
            break;
        }
        let line = format!("<line {} of a person>", written.len());
        let file =
            ["NOTES.md", "NOTES.md", "draft.txt", "docs/new.md"][random.next_u64() as usize % 4];
        // The run may take the folder away just as the file is being made.
        if append(&sandbox, file, &line).is_err() {
            continue;
        }
        written.push(line);
        let commands = match random.next_u64() % 8 {
            0 | 1 => vec![format!("add {file}"), "commit -qm mine".into()],
            2 => vec!["stash -q".into()],
            3 => vec!["switch -q main".into()],
            4 => vec![format!("switch -qc side-{}", written.len())],
            _ => Vec::new(),
        };
        for arguments in commands {
            // Git may find the index locked, or refuse to switch.
            sandbox.run(&format!("git {arguments}"));
        }
    }
    let ran = run.signal(Signal::Kill);
    assert!(matches!(ran.code, Some(0..=2)), "{}", ran.stderr);

    let within_reach = texts_within_reach(&sandbox, &ran.stderr);
    for line in &written {
        assert!(
            within_reach.contains(line),
            "{line} is lost:\n{}",
            ran.stderr
        );
    }
    written.len()
}

fn append(sandbox: &Sandbox, file: &str, line: &str) -> std::io::Result<()> {
    let path = sandbox.path(file);
    fs::create_dir_all(path.parent().unwrap())?;
    let mut file = fs::File::options().create(true).append(true).open(path)?;
    std::io::Write::write_all(&mut file, format!("{line}\n").as_bytes())
}

/// What the person finds in their files, branches and stash, and in the places that the run named.
pub fn texts_within_reach(sandbox: &Sandbox, said: &str) -> String {
    let mut texts = String::new();
    for file in files_under(sandbox.project()) {
        let path = file.strip_prefix(sandbox.project()).unwrap();
        let is_named = path.starts_with(".git/ralph/displaced") && said.contains("ralph/displaced");
        if is_named || !(path.starts_with(".git") || path.starts_with("target")) {
            texts += &fs::read_to_string(file).unwrap();
        }
    }
    let mut commits = sandbox.git_lines("stash list --format=%H");
    for name in sandbox.refs() {
        let commit = sandbox.commit_id(&name);
        if name.starts_with("refs/heads/") || said.contains(&name) || said.contains(&commit[..8]) {
            commits.push(commit);
        }
    }
    texts + &sandbox.git(&format!("log -p -m {}", commits.join(" ")))
}
