//! The packages and targets of a workspace.

use std::fmt;

use strum::{Display, EnumString};

use super::path::RepoPath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub name: String,
    pub folder: RepoPath,
    pub targets: Vec<Target>,
}

/// One crate of a package. The flags are those of its table in Cargo.toml.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: TargetKind,
    pub name: String,
    /// The crate's root file, such as `src/lib.rs`.
    pub root: RepoPath,
    pub test: bool,
    pub doctest: bool,
    pub harness: bool,
    pub required_features: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum TargetKind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
    BuildScript,
}

/// Cargo builds one target in up to three ways, and each build can fail by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum BuiltAs {
    Code,
    Tests,
    Doctests,
}

/// One build of one target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub package: String,
    pub kind: TargetKind,
    pub name: String,
    pub built_as: BuiltAs,
    /// The entry of `matrix` that it is built with, or `None` for the task's own flags.
    pub configuration: Option<String>,
}

impl TargetId {
    /// The same target, built as ordinary code.
    pub fn as_code(&self) -> TargetId {
        TargetId {
            built_as: BuiltAs::Code,
            ..self.clone()
        }
    }

    /// The same build of the same target, with other flags.
    pub fn in_configuration(&self, configuration: Option<&str>) -> TargetId {
        TargetId {
            configuration: configuration.map(String::from),
            ..self.clone()
        }
    }

    pub fn is_code(&self) -> bool {
        self.built_as == BuiltAs::Code
    }

    pub fn is_test_binary(&self) -> bool {
        self.built_as == BuiltAs::Tests
    }

    pub fn is_doctests(&self) -> bool {
        self.built_as == BuiltAs::Doctests
    }

    /// Cargo spells a library's name with underscores where people write hyphens, so both count.
    pub fn is_named(&self, name: &str) -> bool {
        name.replace('-', "_") == self.name.replace('-', "_")
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TargetId { package, name, .. } = self;
        match (self.kind, self.built_as) {
            (_, BuiltAs::Doctests) => write!(f, "{package} doctests"),
            (TargetKind::Lib, BuiltAs::Code) => write!(f, "{package} lib"),
            (TargetKind::Lib, _) => write!(f, "{package} unit tests"),
            (TargetKind::Bin, BuiltAs::Code) => write!(f, "{package} bin {name}"),
            (TargetKind::Bin, _) => write!(f, "{package} bin {name} unit tests"),
            (TargetKind::Test, _) => write!(f, "{package} test {name}"),
            (TargetKind::Example, _) => write!(f, "{package} example {name}"),
            (TargetKind::Bench, _) => write!(f, "{package} bench {name}"),
            (TargetKind::BuildScript, _) => write!(f, "{package} build script"),
        }?;
        match &self.configuration {
            Some(flags) => write!(f, " with `{flags}`"),
            None => Ok(()),
        }
    }
}

/// The path of the manifest in this folder.
pub fn manifest_in(folder: &RepoPath) -> RepoPath {
    folder.join("Cargo.toml")
}

impl Package {
    pub fn target_id(&self, target: &Target, built_as: BuiltAs) -> TargetId {
        TargetId {
            package: self.name.clone(),
            kind: target.kind,
            name: target.name.clone(),
            built_as,
            configuration: None,
        }
    }

    pub fn manifest(&self) -> RepoPath {
        manifest_in(&self.folder)
    }
}

impl Layout {
    pub fn targets(&self) -> impl Iterator<Item = (&Package, &Target)> {
        self.packages
            .iter()
            .flat_map(|package| package.targets.iter().map(move |target| (package, target)))
    }

    pub fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    pub fn package_names(&self) -> impl Iterator<Item = &str> {
        self.packages.iter().map(|package| package.name.as_str())
    }

    pub fn target(&self, id: &TargetId) -> Option<&Target> {
        let targets = &self.package(&id.package)?.targets;
        targets
            .iter()
            .find(|target| target.kind == id.kind && target.name == id.name)
    }

    /// The root file of each build script.
    pub fn build_scripts(&self) -> impl Iterator<Item = &RepoPath> {
        self.targets()
            .filter(|(_, target)| target.kind == TargetKind::BuildScript)
            .map(|(_, script)| &script.root)
    }

    /// The innermost package whose folder holds the path.
    pub fn owner(&self, path: &RepoPath) -> Option<&Package> {
        self.packages
            .iter()
            .filter(|package| path.is_within(&package.folder))
            .max_by_key(|package| package.folder.as_str().len())
    }
}
