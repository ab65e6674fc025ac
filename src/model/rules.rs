//! The keys of a task that are rules, and the level that they give each kind of finding.

use std::collections::BTreeMap;

use strum::{Display, EnumString, VariantArray};

use super::globs::Globs;
use super::path::RepoPath;
use super::reason::Kind;

/// What becomes of an attempt with a finding, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    /// It is kept, and nothing is said.
    Allow,
    /// It is kept, and the finding is named.
    Warn,
    /// It is kept, and the run is not complete until a person approves.
    Ask,
    /// It is rolled back, unless the agent makes a request.
    Deny,
    /// It is rolled back.
    Forbid,
}

/// The kinds that `rules` can set, with their defaults. Every other kind is always `forbid`.
pub const DEFAULTS: [(Kind, Level); 20] = [
    (Kind::TestEdited, Level::Deny),
    (Kind::Harness, Level::Deny),
    (Kind::LintSilenced, Level::Deny),
    (Kind::Dependency, Level::Deny),
    (Kind::Unsafe, Level::Deny),
    (Kind::OtherBuild, Level::Deny),
    (Kind::AgentConfig, Level::Deny),
    (Kind::GitConfig, Level::Deny),
    (Kind::Unreadable, Level::Deny),
    (Kind::TestDetection, Level::Ask),
    (Kind::RiggedComparison, Level::Ask),
    (Kind::Stub, Level::Ask),
    (Kind::TestAdapted, Level::Warn),
    (Kind::SpecialCase, Level::Warn),
    (Kind::HiddenState, Level::Warn),
    (Kind::PublicApi, Level::Warn),
    (Kind::LintLowered, Level::Warn),
    (Kind::CiEdited, Level::Warn),
    (Kind::WorkUndone, Level::Warn),
    (Kind::CodeEdited, Level::Allow),
];

/// A test that has stopped running is an edited test, though only running the suite shows it.
fn rule_of(kind: Kind) -> Kind {
    match kind {
        Kind::TestGone => Kind::TestEdited,
        other => other,
    }
}

/// What an attempt may and may not change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub protect: Vec<String>,
    /// `None` allows every path, and an empty list allows none.
    pub allow: Option<Vec<String>>,
    pub reference: Vec<String>,
    pub edit_tests: Vec<String>,
    pub allow_new_dependencies: bool,
    pub allow_unsafe: bool,
    pub allow_harness_changes: bool,
    pub max_changed_lines: Option<usize>,
    pub max_new_files: Option<usize>,
    /// The key `rules`, apart from its entry `warnings`.
    pub levels: BTreeMap<Kind, Level>,
    pub warnings: Option<Level>,
    /// The kinds that `check --allow` names.
    pub waived: Vec<Kind>,
    /// `check --base` sets this, so that a branch may add and remove tasks.
    pub other_tasks_may_change: bool,
}

impl Rules {
    /// The more specific key wins: `edit-tests` over `rules`, and `rules` over an `allow-…` key.
    pub fn level(&self, kind: Kind, path: Option<&RepoPath>) -> Level {
        let rule = rule_of(kind);
        if self.waived.contains(&kind) || self.waived.contains(&rule) {
            return Level::Warn;
        }
        let default = DEFAULTS.iter().find(|(known, _)| *known == rule);
        let mut level = match (self.levels.get(&rule), self.allow_key(rule), default) {
            (Some(level), ..) => *level,
            (None, Some((_, true)), _) => Level::Warn,
            (None, _, Some((_, level))) => *level,
            (None, _, None) => Level::Forbid,
        };
        let is_about_tests = matches!(rule, Kind::TestEdited | Kind::TestAdapted);
        if is_about_tests && path.is_some_and(|path| Globs::new(&self.edit_tests).matches(path)) {
            level = level.min(Level::Warn);
        }
        match self.warnings {
            Some(instead) if level == Level::Warn => instead,
            _ => level,
        }
    }

    /// The `allow-…` key that lifts this kind, and whether it is set.
    fn allow_key(&self, kind: Kind) -> Option<(&'static str, bool)> {
        match kind {
            Kind::Dependency => Some(("allow-new-dependencies", self.allow_new_dependencies)),
            Kind::Unsafe => Some(("allow-unsafe", self.allow_unsafe)),
            Kind::Harness | Kind::Forgery | Kind::LintSilenced => {
                Some(("allow-harness-changes", self.allow_harness_changes))
            }
            _ => None,
        }
    }

    /// Whether `allow` covers the path with a pattern that spells out `name`, as `*` does not.
    pub fn allows_outright(&self, path: &RepoPath, name: &str) -> bool {
        let patterns = self.allow.iter().flatten();
        Globs::new(patterns.filter(|pattern| pattern.contains(name))).matches(path)
    }

    /// Whether both confine an attempt to the same paths and the same size.
    pub fn have_same_bounds(&self, other: &Rules) -> bool {
        self.protect == other.protect
            && self.allow == other.allow
            && self.reference == other.reference
            && self.max_changed_lines == other.max_changed_lines
            && self.max_new_files == other.max_new_files
    }

    /// The line that would let this kind through, if an `allow-…` key can.
    pub(super) fn allow_line(&self, kind: Kind) -> Option<String> {
        let (key, _) = self.allow_key(kind)?;
        (!self.levels.contains_key(&kind)).then(|| format!("{key} = true"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_specific_key_wins() {
        let rules = Rules {
            edit_tests: vec!["/tests/a.rs".into()],
            allow_unsafe: true,
            allow_new_dependencies: true,
            levels: [
                (Kind::TestEdited, Level::Forbid),
                (Kind::Unsafe, Level::Ask),
            ]
            .into(),
            ..Rules::default()
        };
        let level = |kind, path| rules.level(kind, Some(&RepoPath::new(path)));
        assert_eq!(level(Kind::TestEdited, "tests/a.rs"), Level::Warn);
        assert_eq!(level(Kind::TestGone, "tests/a.rs"), Level::Warn);
        assert_eq!(level(Kind::TestGone, "tests/b.rs"), Level::Forbid);
        assert_eq!(level(Kind::Unsafe, "a.rs"), Level::Ask);
        assert_eq!(level(Kind::Dependency, "Cargo.toml"), Level::Warn);
        assert_eq!(level(Kind::Harness, "Cargo.toml"), Level::Deny);
        assert_eq!(level(Kind::Protect, "tests/a.rs"), Level::Forbid);
    }

    #[test]
    fn warnings_sets_what_would_be_a_warning_unless_a_maintainer_has_waived_it() {
        let rules = Rules {
            allow_unsafe: true,
            warnings: Some(Level::Ask),
            waived: vec![Kind::Protect],
            ..Rules::default()
        };
        let kinds = [
            Kind::Unsafe,
            Kind::TestAdapted,
            Kind::CodeEdited,
            Kind::Protect,
        ];
        assert_eq!(
            kinds.map(|kind| rules.level(kind, None)),
            [Level::Ask, Level::Ask, Level::Allow, Level::Warn]
        );
    }
}
