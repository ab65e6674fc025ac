//! What one Rust file holds, as far as the rules care. `syntax/` reads it from the source.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

/// A hash of some code. Formatting, comments and a move to another module leave it the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Debug, Default)]
pub struct Outline {
    pub items: Vec<Item>,
    pub marks: Vec<Mark>,
    pub doctests: Vec<Doctest>,
    /// The files that `#[doc = include_str!(…)]` names.
    pub included_docs: Vec<String>,
    /// The bytes of each top-level item that exists only for tests.
    pub test_ranges: Vec<Range<usize>>,
    /// Whether the file is too large, or nests too deeply, for all of it to be read.
    pub is_beyond_limits: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ItemKind {
    Test,
    /// A function, constant or static.
    Value,
    Type,
    /// An item within an `impl` block for the type `owner`.
    Member {
        owner: String,
        of_trait: bool,
    },
    MacroDefinition,
    MacroCall,
    /// `paths` holds the values of its `#[path]` attributes.
    Module {
        inline: bool,
        paths: Vec<String>,
    },
    /// A call of `include!`. The item's name is the file.
    Include,
    /// One name that a `use` binds. The item's name is that name, or `*`.
    Import {
        path: Vec<String>,
    },
    #[default]
    Unreadable,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// The inline modules around it.
    pub scope: Vec<String>,
    pub line: usize,
    /// Its bytes in the file, attributes included.
    pub range: Range<usize>,
    pub test_only: bool,
    /// Whether it has a plain `pub`, or `#[macro_export]`.
    pub is_public: bool,
    /// Whatever may keep it from running: `cfg` on it or around it, `ignore`, a macro around it.
    pub gates: BTreeSet<String>,
    pub fingerprint: Fingerprint,
    /// The part of it that its users depend on in order to build.
    pub signature: Fingerprint,
    /// Its cases and derives. They are outside the fingerprint, so that more can be added.
    pub parts: Vec<Fingerprint>,
    /// The names that it looks up, each written as `name`, `name::`, `name!`, `module::name` or
    /// `.method`.
    pub references: BTreeSet<String>,
    /// Every identifier in it.
    pub words: BTreeSet<String>,
    /// The files that `include!` brings into its code.
    pub includes: Vec<String>,
    /// The string literals in it that could be paths.
    pub strings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MarkKind {
    Unsafe,
    /// `allow` or `expect` of a lint, or another way to hide code from a linter.
    LintSilenced,
    /// `warn`, `deny` or `forbid` of a lint.
    LintDemanded,
    /// `deny` or `forbid` of a lint, which is a `LintDemanded` too.
    LintDenied,
    /// An attribute that hides code from a tool for coverage or mutation testing.
    Unmeasured,
    /// Code that differs under `cfg(test)`.
    TestBranch,
    /// A call of `exit` whose status may be 0.
    Exit,
    /// Code that prints a line in libtest's format.
    ResultLine,
}

/// A place in the code that some rule looks for.
#[derive(Clone, Debug)]
pub struct Mark {
    pub kind: MarkKind,
    /// The name of the lint, or of the attribute for `Unmeasured`. It is empty for the other kinds.
    pub lint: String,
    /// The name of the item that it is in.
    pub item: String,
    /// The code that it applies to.
    pub code: Fingerprint,
    pub line: usize,
    pub test_only: bool,
}

#[derive(Clone, Debug)]
pub struct Doctest {
    /// The item that it documents, or empty for a module.
    pub item: String,
    pub line: usize,
    pub fingerprint: Fingerprint,
    /// Whether it is only compiled.
    pub no_run: bool,
    /// The words after its opening fence, apart from `rust` and `no_run`.
    pub flags: BTreeSet<String>,
    /// Its code as it is compiled, hidden lines included.
    pub code: String,
    /// The code block as Markdown, with its fences.
    pub block: String,
    /// Every identifier in it.
    pub words: BTreeSet<String>,
}
