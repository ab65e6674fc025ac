//! What git says about a sandbox's repository.

use super::{RunStatus, Sandbox, Step, files_under};

impl Sandbox {
    /// Runs git, which must succeed, and gives its output without the last line break.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let ran = self.run(&format!("git {arguments}")).exits(0);
        ran.stdout.trim_end().into()
    }

    #[track_caller]
    pub fn git_lines(&self, arguments: &str) -> Vec<String> {
        self.git(arguments).lines().map(String::from).collect()
    }

    /// The name is empty on a detached HEAD.
    pub fn current_branch(&self) -> String {
        self.git("branch --show-current")
    }

    #[track_caller]
    pub fn commit_id(&self, revision: &str) -> String {
        self.git(&format!("rev-parse {revision}"))
    }

    pub fn refs(&self) -> Vec<String> {
        self.git_lines("for-each-ref --format=%(refname)")
    }

    /// The lines of `git status --porcelain`.
    pub fn status(&self) -> Vec<String> {
        self.git_lines("status --porcelain")
    }

    #[track_caller]
    pub fn file_at(&self, revision: &str, path: &str) -> String {
        self.git(&format!("show {revision}:{path}"))
    }

    #[track_caller]
    pub fn files_between(&self, from: &str, to: &str) -> Vec<String> {
        self.git_lines(&format!("diff --name-only {from} {to}"))
    }

    /// The branch of the only open run, or of `fix-auth` if there are several.
    #[track_caller]
    pub fn run_branch(&self) -> String {
        match &self.git_lines("branch --list ralph/* --format=%(refname:short)")[..] {
            [only] => only.clone(),
            _ => "ralph/fix-auth".into(),
        }
    }

    /// The files that differ between `main` and the run's branch.
    #[track_caller]
    pub fn changed_files(&self) -> Vec<String> {
        self.files_between("main", &self.run_branch())
    }

    /// A file as the run's branch has it.
    #[track_caller]
    pub fn result(&self, path: &str) -> String {
        self.run(&format!("git show {}:{path}", self.run_branch()))
            .exits(0)
            .stdout
    }

    /// The same sandbox, seen from the checkout of the latest open run.
    #[track_caller]
    pub fn runs_checkout(&self) -> Sandbox {
        let runs: Vec<RunStatus> = self.ralph_json("status").exits(0).events();
        self.at(runs.last().unwrap().path.as_ref().unwrap())
    }

    /// Edits a run as a person does: by a commit on its branch.
    #[track_caller]
    pub fn commit_on_run(&self, steps: &[Step]) -> &Sandbox {
        self.git(&format!("switch -q {}", self.run_branch()));
        self.commit(steps).git("switch -q -");
        self
    }

    /// Everything that git shows of the checkout: HEAD, the index, the files and the stash.
    pub fn checkout_state(&self) -> String {
        let commands = [
            "status --porcelain=v2 --branch",
            "diff",
            "diff --cached",
            "stash list",
        ];
        commands
            .map(|it| self.run(&format!("git {it}")).stdout)
            .join("\n")
    }

    /// Every file of the checkout with its mode and bytes, and the user's index, refs and settings.
    pub fn users_things(&self) -> Vec<String> {
        let mut things = self.git_lines("for-each-ref");
        things.retain(|line| !line.contains("/ralph/"));
        things.extend(
            [
                "ls-files -sv",
                "symbolic-ref HEAD",
                "stash list --format=%H",
            ]
            .map(|it| self.git(it)),
        );
        for file in files_under(self.project()) {
            let path = file.strip_prefix(self.project()).unwrap();
            if !path.starts_with(".git") || path.ends_with("config") {
                let (mode, bytes) = (
                    file.metadata().unwrap().permissions(),
                    std::fs::read(&file).unwrap(),
                );
                things.push(format!("{path:?} {mode:?} {}", bytes.escape_ascii()));
            }
        }
        things
    }

    /// The checkout's state and the target of every ref.
    pub fn repository_state(&self) -> String {
        format!("{}\n{}", self.checkout_state(), self.git("for-each-ref"))
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.git("status --porcelain"), "");
    }

    /// Asserts that `main` is checked out and that no other branch is left.
    #[track_caller]
    pub fn assert_only_main(&self) {
        assert_eq!(self.git("branch"), "* main");
    }
}
