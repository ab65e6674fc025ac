//! What cargo builds, with which flags, and which tests run.

use strum::{Display, EnumString};

use super::layout::{TargetId, TargetKind};
use super::test_id::TestId;

/// Who starts the tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Runner {
    /// We do, as cargo would. The proof is left to cargo.
    #[default]
    Own,
    /// `cargo test` does, since it has disagreed with us about this project.
    Cargo,
    /// `cargo nextest run` does, and `cargo test` starts the doctests.
    Nextest,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// An empty list selects the whole workspace.
    pub packages: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub profile: Option<String>,
    /// More configurations, each a string of cargo flags.
    pub matrix: Vec<String>,
    /// One of those, and the flags that it adds. See `in_configuration`.
    pub configuration: Option<String>,
    pub more_flags: Vec<String>,
    pub skip: Vec<String>,
    pub slow: Vec<String>,
    pub test_jobs: Option<usize>,
    pub runner: Runner,
}

impl Selection {
    pub fn includes(&self, package: &str) -> bool {
        self.packages.is_empty() || self.packages.iter().any(|name| name == package)
    }

    pub fn skips(&self, test_name: &str) -> bool {
        self.skip.iter().any(|filter| test_name.contains(filter))
    }

    /// A filter of `slow` may also be the name of a test target.
    pub fn is_slow(&self, test: &TestId) -> bool {
        self.slow.iter().any(|it| {
            test.matches(it) || (test.target.kind == TargetKind::Test && test.target.name == *it)
        })
    }

    /// `None` for the task's own flags, and then each entry of `matrix`.
    pub fn configurations(&self) -> impl Iterator<Item = Option<&str>> {
        std::iter::once(None).chain(self.matrix.iter().map(|entry| Some(entry.as_str())))
    }

    /// The selection for one of `configurations`. An entry that names features or a profile
    /// replaces the task's own.
    pub fn in_configuration(&self, configuration: Option<&str>) -> Selection {
        let mut selection = Selection {
            matrix: Vec::new(),
            configuration: configuration
                .map(String::from)
                .or(self.configuration.clone()),
            ..self.clone()
        };
        let flags = configuration.and_then(shlex::split).unwrap_or_default();
        let mut flags = flags.into_iter();
        while let Some(flag) = flags.next() {
            if flag == "--release" || flag == "-r" {
                selection.profile = Some("release".into());
            } else if flag == "--profile" {
                selection.profile = flags.next();
            } else if let Some(profile) = flag.strip_prefix("--profile=") {
                selection.profile = Some(profile.into());
            } else {
                if is_about_features(&flag) {
                    selection = selection.without_feature_keys();
                }
                selection.more_flags.push(flag);
            }
        }
        selection
    }

    /// The target as this selection builds it.
    pub fn configured(&self, target: TargetId) -> TargetId {
        target.in_configuration(self.configuration.as_deref())
    }

    pub fn without_feature_keys(self) -> Selection {
        Selection {
            features: Vec::new(),
            all_features: false,
            no_default_features: false,
            ..self
        }
    }

    /// The flags for any cargo command that builds.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for package in &self.packages {
            flags.push(format!("--package={package}"));
        }
        if self.packages.is_empty() {
            flags.push("--workspace".into());
        }
        if !self.features.is_empty() {
            flags.push(format!("--features={}", self.features.join(",")));
        }
        if self.all_features {
            flags.push("--all-features".into());
        }
        if self.no_default_features {
            flags.push("--no-default-features".into());
        }
        if let Some(profile) = &self.profile {
            flags.push(format!("--profile={profile}"));
        }
        flags.extend(self.more_flags.iter().cloned());
        flags
    }
}

fn is_about_features(flag: &str) -> bool {
    [
        "--features",
        "-F",
        "--all-features",
        "--no-default-features",
    ]
    .iter()
    .any(|name| flag.starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_replaces_only_the_features_or_the_profile_that_it_names() {
        let task = Selection {
            features: vec!["a".into()],
            profile: Some("quick".into()),
            ..Selection::default()
        };
        let flags = |entry| task.in_configuration(entry).flags().join(" ");
        assert_eq!(flags(None), "--workspace --features=a --profile=quick");
        assert_eq!(
            flags(Some("--release")),
            "--workspace --features=a --profile=release"
        );
        assert_eq!(
            flags(Some("--no-default-features -F 'b c' --profile dev")),
            "--workspace --profile=dev --no-default-features -F b c"
        );
    }
}
