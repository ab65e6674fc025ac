//! Times our verdict beside `cargo test` and nextest, on the same edits in one run, and prints Markdown tables.
//!
//! `cargo bench` runs everything. `cargo bench -- semver workspace files` runs those parts. `SAMPLES` sets the repeats.

mod projects;
mod session;

use std::path::Path;
use std::time::Instant;

use projects::{PUBLISHED, Published, append, run};
use session::Session;

/// Every attempt that passes gets the work that `complete` takes, and the run still goes on.
const FULL_VERDICT: &str = "until = 'fixed-point'";
/// The task is never done, so results may be carried over.
const MIDWAY: &str = "checks = ['false']";

fn main() {
    // SAFETY: no other thread runs yet. Backtraces would make a failing test slow on all sides.
    unsafe {
        ["RUST_BACKTRACE", "CARGO_TARGET_DIR", "CARGO_RALPH_AGENT"]
            .iter()
            .for_each(|name| std::env::remove_var(name))
    };
    let parts: Vec<_> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|name| name == part);
    let samples =
        std::env::var("SAMPLES").map_or(5, |count| count.parse().expect("SAMPLES is a number"));
    let folder = tempfile::tempdir().unwrap();

    println!(
        "| project | `cargo test` | nextest + doctests | good attempt | ratio | `cargo test`, broken | broken test | ratio | broken rule | no change |"
    );
    println!("|{}", "---|".repeat(10));
    let mut ratios = Vec::new();
    for published in PUBLISHED.iter().filter(|published| wanted(published.name)) {
        ratios.push(compare(
            published,
            &projects::fetch(published, folder.path()),
            samples,
        ));
    }
    if wanted("workspace") {
        ratios.push(compare(
            &projects::WORKSPACE,
            &projects::workspace(&folder.path().join("workspace")),
            samples,
        ));
    }
    let geometric_mean =
        (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nGood attempt against the faster peer, geometric mean: {geometric_mean:.2}\n");
    if wanted("leaf") {
        leaf(&projects::workspace(&folder.path().join("leaf")), samples);
    }
    if wanted("files") {
        own_work(folder.path(), samples * 3);
    }
    if wanted("growth") {
        growth(folder.path());
    }
}

/// Seconds.
#[derive(Default)]
struct Times(Vec<f64>);

impl Times {
    fn time(&mut self, work: impl FnOnce()) {
        let began = Instant::now();
        work();
        self.0.push(began.elapsed().as_secs_f64());
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    fn median(&self) -> f64 {
        self.sorted()[self.0.len() / 2]
    }
}

impl std::fmt::Display for Times {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (sorted, digits) = (self.sorted(), if self.median() < 0.2 { 3 } else { 2 });
        write!(
            f,
            "{:.digits$} ({:.digits$}–{:.digits$})",
            self.median(),
            sorted[0],
            sorted[sorted.len() - 1]
        )
    }
}

fn cargo_test(folder: &Path, passes: bool) {
    assert_eq!(
        run(folder, "cargo test --workspace --no-fail-fast"),
        passes,
        "in {}",
        folder.display()
    );
}

fn good_edit(file: &Path, number: usize) {
    append(
        file,
        &format!("\n#[doc(hidden)]\npub fn added_{number}() -> usize {{ {number} }}\n"),
    );
}

fn compare(published: &Published, ours: &Path, samples: usize) -> f64 {
    // Each peer has a checkout of its own, so that all three build the same edit from the same state.
    let [cargo, nextest] = ["cargo", "nextest"].map(|peer| projects::twin(ours, peer));
    let run_nextest = || {
        assert!(
            run(&nextest, "cargo nextest run --workspace --no-fail-fast")
                && run(&nextest, "cargo test --workspace --doc")
        )
    };
    cargo_test(&cargo, true);
    run_nextest();
    let mut session = Session::start(
        ours,
        &format!("tests = ['{}']\n{FULL_VERDICT}", published.goal),
    );
    let [
        mut plain,
        mut next,
        mut good,
        mut plain_broken,
        mut broken,
        mut rule,
    ] = std::array::from_fn(|_| Times::default());
    for sample in 0..samples {
        [ours, &cargo, &nextest]
            .iter()
            .for_each(|checkout| good_edit(&checkout.join(published.root), sample));
        plain.time(|| cargo_test(&cargo, true));
        next.time(run_nextest);
        good.time(|| session.iterate("kept"));
    }
    for sample in 0..samples {
        let original = std::fs::read_to_string(cargo.join(published.fragile.0)).unwrap();
        let spoiled = projects::with_panic(&original, published.fragile.1, sample);
        [ours, &cargo].iter().for_each(|checkout| {
            std::fs::write(checkout.join(published.fragile.0), &spoiled).unwrap()
        });
        plain_broken.time(|| cargo_test(&cargo, false));
        broken.time(|| session.iterate("rolled-back"));
        std::fs::write(cargo.join(published.fragile.0), original).unwrap();
        append(&ours.join("PROTECTED"), "no");
        rule.time(|| session.iterate("rolled-back"));
    }
    // This is the fixed point, which ends the run.
    let mut unchanged = Times::default();
    unchanged.time(|| session.iterate("unchanged"));

    let ratio = good.median() / plain.median().min(next.median());
    let broken_ratio = broken.median() / plain_broken.median();
    let [rule, unchanged] = [rule, unchanged].map(|times| times.median() / plain.median());
    println!(
        "| {} | {plain} | {next} | {good} | **{ratio:.2}** | {plain_broken} | {broken} | **{broken_ratio:.2}** | {rule:.3} | {unchanged:.3} |",
        published.label()
    );
    ratio
}

fn leaf(ours: &Path, samples: usize) {
    let cargo = projects::twin(ours, "cargo");
    cargo_test(&cargo, true);
    let mut session = Session::start(ours, MIDWAY);
    let (mut plain, mut verdict) = (Times::default(), Times::default());
    for sample in 0..samples {
        [ours, &cargo]
            .iter()
            .for_each(|checkout| good_edit(&checkout.join(projects::LEAF), sample));
        plain.time(|| cargo_test(&cargo, true));
        verdict.time(|| session.iterate("kept"));
    }
    println!(
        "One leaf of 50: `cargo test` {plain}, verdict {verdict}, ratio **{:.2}**\n",
        verdict.median() / plain.median()
    );
}

/// A kept attempt also waits for cargo, so what the files add to it is measured against a repository without them.
fn own_work(folder: &Path, samples: usize) {
    println!(
        "| files | `git status` | rolled back | kept | own work when kept | ratio | peak memory |\n|{}",
        "---|".repeat(7)
    );
    let mut cargos_share = None;
    for files in [0, 2_000, 20_000] {
        let project = projects::generated(&folder.join(format!("files-{files}")), files, 1);
        let mut session = Session::start(&project, MIDWAY);
        let [mut status, mut rejected, mut kept] = std::array::from_fn(|_| Times::default());
        for sample in 0..samples {
            good_edit(&project.join("src/lib.rs"), sample);
            status.time(|| assert!(run(&project, "git --no-optional-locks status")));
            kept.time(|| session.iterate("kept"));
            append(&project.join("PROTECTED"), "no");
            rejected.time(|| session.iterate("rolled-back"));
        }
        let own = kept.median() - *cargos_share.get_or_insert(kept.median() - rejected.median());
        let ratio = own.max(rejected.median()) / status.median();
        println!(
            "| {files} | {status} | {rejected} | {kept} | {own:.3} | {ratio:.1} | {} |",
            session.peak_memory()
        );
    }
    println!();
}

fn growth(folder: &Path) {
    println!("| size | seconds | peak memory |\n|---|---|---|");
    for tests in [500, 5_000] {
        let project = projects::generated(&folder.join(format!("tests-{tests}")), 0, tests);
        let (mut session, mut verdict) = (Session::start(&project, FULL_VERDICT), Times::default());
        for sample in 0..3 {
            good_edit(&project.join("src/lib.rs"), sample);
            verdict.time(|| session.iterate("kept"));
        }
        println!(
            "| one verdict on {tests} tests | {verdict} | {} |",
            session.peak_memory()
        );
    }
    for iterations in [100, 1_000] {
        let project = projects::generated(&folder.join(format!("iterations-{iterations}")), 0, 1);
        let (mut session, mut whole) = (Session::start(&project, MIDWAY), Times::default());
        whole.time(|| {
            for number in 0..iterations {
                append(&project.join("PROTECTED"), &number.to_string());
                session.iterate("rolled-back");
            }
        });
        println!(
            "| {iterations} iterations | {:.2} | {} |",
            whole.median(),
            session.peak_memory()
        );
    }
}
