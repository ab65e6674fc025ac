//! What git says about a sandbox's repository.

use super::Sandbox;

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

    /// The files that differ between `main` and HEAD. The checkout must be clean.
    #[track_caller]
    pub fn changed_files(&self) -> Vec<String> {
        self.assert_clean();
        self.files_between("main", "HEAD")
    }

    /// Everything that git shows of the checkout: HEAD, the index, the files and the stash.
    pub fn checkout_state(&self) -> String {
        let commands = [
            "status --porcelain=v2 --branch",
            "diff",
            "diff --cached",
            "stash list",
        ];
        commands.map(|arguments| self.git(arguments)).join("\n")
    }

    /// The checkout's state and the target of every ref.
    pub fn repository_state(&self) -> String {
        format!("{}\n{}", self.checkout_state(), self.git("for-each-ref"))
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.git("status --porcelain"), "");
    }

    /// The content of the only displaced file with this name.
    #[track_caller]
    pub fn displaced(&self, name: &str) -> String {
        let mut found = super::files_under(&self.path(".git/ralph/displaced"));
        found.retain(|file| file.ends_with(name));
        assert_eq!(found.len(), 1, "{found:?}");
        self.read(&found[0])
    }

    /// Asserts that `main` is checked out and that no other branch is left.
    #[track_caller]
    pub fn assert_only_main(&self) {
        assert_eq!(self.git("branch"), "* main");
    }
}
