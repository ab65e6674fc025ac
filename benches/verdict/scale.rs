//! How time and memory grow with the number of files, tests and iterations.

use std::path::Path;
use std::process::Command;

use crate::contest::{Contest, Samples, SideBySide};
use crate::projects::{add_a_function, break_a_rule, generated};
use crate::session::{Goal, Verdict, cache_of};
use crate::times::{self, Times};
use crate::tools::{append, run};

/// Times our own work beside `git status`.
pub fn many_files(folder: &Path, samples: usize, side_by_side: &mut SideBySide) {
    times::print_header(&[
        "files",
        "`git status`",
        "rolled back",
        "kept",
        "own work when kept",
        "ratio",
        "peak memory",
    ]);
    // A kept attempt also waits for cargo. That share is taken from the first project, which has
    // no extra files.
    let mut cargos_share = 0.0;
    for files in [0, 2_000, 20_000] {
        let project = generated(&folder.join(format!("files-{files}")), files, 1);
        let mut contest = Contest::start(&project, Goal::Midway);
        let mut status = Times::default();
        let mut kept = Samples::default();
        let mut rolled_back = Samples::default();
        for sample in 0..samples {
            contest.edit(|checkout| add_a_function(&checkout.join("src/lib.rs"), sample));
            status.time(|| run(&project, "git --no-optional-locks status"));
            contest.judge(Verdict::Kept, &mut kept);
            contest.edit(|checkout| break_a_rule(checkout, sample));
            contest.judge(Verdict::RolledBack, &mut rolled_back);
        }
        side_by_side.add(&format!("{files} files, kept"), &kept);
        side_by_side.add(&format!("{files} files, rolled back"), &rolled_back);

        let (kept, rolled_back) = (kept.ours, rolled_back.ours);
        if files == 0 {
            cargos_share = kept.median() - rolled_back.median();
        }
        let own = kept.median() - cargos_share;
        let ratio = own.max(rolled_back.median()) / status.median();
        let memory = contest.ours.peak_memory();
        println!(
            "| {files} | {status} | {rolled_back} | {kept} | {own:.3} | {ratio:.1} | {memory} |"
        );
    }
    println!();
}

/// Times a whole run of one iteration, with its start and its proof, among files outside git.
pub fn many_untracked_files(folder: &Path, samples: usize) {
    const TASK: &str = "[workspace.metadata.ralph.tasks.bench]
goal = 'Be timed.'
agent = ['touch', 'done']
checks = ['test -e done']
";
    let sizes = [0, 10_000, 100_000];
    let projects = sizes.map(|files| {
        let project = generated(&folder.join(format!("untracked-{files}")), 1, 1);
        append(&project.join("Cargo.toml"), TASK);
        append(&project.join(".gitignore"), "*.log\n");
        run(&project, "git commit -qam task");
        for number in 0..files {
            // Half lie in an untracked folder, and half are ignored within a tracked one.
            let path = match number % 2 {
                0 => format!("downloads/{}/{number}.txt", number / 200),
                _ => format!("data/{}/{number}.log", number / 200),
            };
            append(&project.join(path), &format!("file {number}\n"));
        }
        project
    });
    let mut times = sizes.map(|_| Times::default());
    for _ in 0..samples {
        for (project, times) in projects.iter().zip(&mut times) {
            let ralph = |arguments: &[&str]| {
                let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-ralph"));
                command.args(arguments).current_dir(project);
                let output = command.env("XDG_CACHE_HOME", cache_of(project)).output();
                assert!(output.unwrap().status.success());
            };
            times.time(|| ralph(&["task"]));
            ralph(&["abort"]);
        }
    }

    times::print_header(&["untracked files", "a whole run", "beyond a run with none"]);
    let own = times.each_ref().map(|it| it.median() - times[0].median());
    for ((files, times), own) in sizes.iter().zip(&times).zip(own) {
        println!("| {files} | {times} | {own:.2} |");
    }
    println!(
        "\nTen times the files: {:.1} times the time\n",
        own[2] / own[1]
    );
}

pub fn many_tests(folder: &Path, side_by_side: &mut SideBySide) {
    for tests in [500, 5_000] {
        let project = generated(&folder.join(format!("tests-{tests}")), 0, tests);
        let mut contest = Contest::start(&project, Goal::Midway);
        let mut verdict = Samples::default();
        for sample in 0..3 {
            contest.edit(|checkout| add_a_function(&checkout.join("src/lib.rs"), sample));
            contest.judge(Verdict::Kept, &mut verdict);
        }
        let case = format!("one verdict on {tests} tests");
        let memory = contest.ours.peak_memory();
        println!("| {case} | {} | {memory} |", verdict.ours);
        side_by_side.add(&case, &verdict);
    }
}

pub fn many_iterations(folder: &Path, side_by_side: &mut SideBySide) {
    let cases = [
        ("100 iterations", 100, Goal::Midway),
        ("1,000 iterations", 1_000, Goal::Midway),
        ("the same, ours unconfined", 1_000, Goal::MidwayUnconfined),
    ];
    for (index, (case, iterations, goal)) in cases.into_iter().enumerate() {
        let project = generated(&folder.join(format!("iterations-{index}")), 0, 1);
        let mut contest = Contest::start(&project, goal);
        let mut each = Samples::default();
        for number in 0..iterations {
            contest.edit(|checkout| break_a_rule(checkout, number));
            contest.judge(Verdict::RolledBack, &mut each);
        }
        let memory = contest.ours.peak_memory();
        println!("| {case} | {:.2} | {memory} |", each.ours.total());
        side_by_side.add(case, &each.summed());
    }
}
