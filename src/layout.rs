//! The packages and targets of a workspace, as plain data. The journal stores these types.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::paths;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub folder: String,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub kind: TargetKind,
    pub name: String,
    /// The crate's root file.
    pub root: String,
    pub test: bool,
    pub doctest: bool,
    pub harness: bool,
    pub required_features: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
    BuildScript,
}

/// One target is built in up to three ways, and each can fail by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Code,
    Tests,
    Doctests,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TargetId {
    pub package: String,
    pub kind: TargetKind,
    pub name: String,
    pub role: Role,
}

impl TargetId {
    pub fn in_role(&self, role: Role) -> TargetId {
        TargetId {
            role,
            ..self.clone()
        }
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TargetId { package, name, .. } = self;
        match (self.kind, self.role) {
            (_, Role::Doctests) => write!(f, "{package} doctests"),
            (TargetKind::Lib, Role::Code) => write!(f, "{package} lib"),
            (TargetKind::Lib, _) => write!(f, "{package} unit tests"),
            (TargetKind::Bin, Role::Code) => write!(f, "{package} bin {name}"),
            (TargetKind::Bin, _) => write!(f, "{package} bin {name} unit tests"),
            (TargetKind::Test, _) => write!(f, "{package} test {name}"),
            (TargetKind::Example, _) => write!(f, "{package} example {name}"),
            (TargetKind::Bench, _) => write!(f, "{package} bench {name}"),
            (TargetKind::BuildScript, _) => write!(f, "{package} build script"),
        }
    }
}

impl Package {
    pub fn id(&self, target: &Target, role: Role) -> TargetId {
        TargetId {
            package: self.name.clone(),
            kind: target.kind,
            name: target.name.clone(),
            role,
        }
    }

    pub fn manifest(&self) -> String {
        paths::join(&self.folder, "Cargo.toml")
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

    pub fn target(&self, id: &TargetId) -> Option<&Target> {
        self.package(&id.package)?
            .targets
            .iter()
            .find(|target| target.kind == id.kind && target.name == id.name)
    }

    /// Whether a file lies where cargo looks for a package's code. Dotfiles are settings and secrets, wherever they lie.
    pub fn is_source(&self, path: &str) -> bool {
        let in_package = self.owner(path).is_some_and(|package| {
            let mut standard = ["src", "tests", "examples", "benches", "Cargo.toml"]
                .into_iter()
                .map(|name| paths::join(&package.folder, name));
            let near = |root: &str| {
                root == path
                    || paths::parent(root) != package.folder
                        && paths::is_within(path, paths::parent(root))
            };
            standard.any(|place| paths::is_within(path, &place))
                || package.targets.iter().any(|target| near(&target.root))
        });
        in_package && !paths::file_name(path).starts_with('.')
    }

    /// The innermost package whose folder holds the path.
    pub fn owner(&self, path: &str) -> Option<&Package> {
        let holders = self
            .packages
            .iter()
            .filter(|package| paths::is_within(path, &package.folder));
        holders.max_by_key(|package| package.folder.len())
    }
}
