//! `holdout`: tests that the agent never sees pass too. They catch code that is made to fit the
//! visible ones.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::condition::{Candidate, Condition, Judgement, Probe, Tier};
use crate::cargo::Workspace;
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::evidence::{Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::{BuiltAs, Layout, Package, TargetId, TargetKind};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.holdout.is_some(),
    describe,
    validate: Some(validate),
    tier: Tier::SecondBuild(check),
};

/// The content of each held-out file, by its path below the `holdout` folder.
type HeldOutFiles = BTreeMap<RepoPath, Vec<u8>>;

fn folder_of(task: &Task) -> &Path {
    task.conditions.holdout.as_deref().unwrap_or(Path::new(""))
}

fn describe(_: &Task) -> Vec<String> {
    vec!["Further tests of the goal, which are kept out of sight, pass too.".into()]
}

fn validate(task: &Task, workspace: &Workspace) -> Result<()> {
    let folder = folder_of(task);
    let shown = folder.display();

    if !read(folder).is_ok_and(|files| files.keys().any(|path| target_name(path).is_some())) {
        return Err(refuse(
            format!("the `holdout` folder {shown} has no test file"),
            "put .rs files there, as they would lie in tests/",
        ));
    }
    host_package(task, workspace.layout())?;
    Ok(())
}

fn check(task: &Task, candidate: &Candidate, probe: Probe) -> Result<Judgement> {
    let folder = folder_of(task);
    let package = host_package(task, &candidate.inventory.layout)?;
    let files = read(folder).with_context(|| format!("could not read {}", folder.display()))?;
    let targets: Vec<TargetId> = files
        .keys()
        .filter_map(target_name)
        .map(|name| TargetId {
            package: package.name.clone(),
            kind: TargetKind::Test,
            name,
            built_as: BuiltAs::Tests,
            configuration: None,
        })
        .collect();

    let tree = add_to_tree(candidate.repo, &candidate.evidence.tree, package, &files)?;
    let evidence = probe(&tree, &|target| {
        targets.contains(&target.in_configuration(None))
    })?;
    Ok(Judgement {
        unmet: failure(&evidence, &targets),
        remarks: Vec::new(),
    })
}

/// The agent hears only how many failed, and never which or why.
fn failure(evidence: &Evidence, targets: &[TargetId]) -> Option<Reason> {
    let unbuilt = targets
        .iter()
        .filter(|target| evidence.state(target) != Some(TargetState::Built))
        .count();
    let failed = evidence.failures().count();
    let what = if unbuilt > 0 {
        format!(
            "{} did not build",
            text::count(unbuilt, "held-out test file")
        )
    } else if failed > 0 {
        format!("{} failed", text::count(failed, "held-out test"))
    } else if !evidence.tests.values().any(|result| result.passed()) {
        "no held-out test ran".into()
    } else {
        return None;
    };
    let message =
        format!("{what}; solve the goal in general, not only for the tests that you can see");
    Some(
        Reason::new(Kind::Holdout, message)
            .with_test("(held out)")
            .with_weight(failed),
    )
}

/// The package into whose tests/ folder the files go.
fn host_package<'a>(task: &Task, layout: &'a Layout) -> Result<&'a Package> {
    let selected: Vec<&Package> = layout
        .packages
        .iter()
        .filter(|package| task.selection.includes(&package.name))
        .collect();
    if let Some(declaring) = selected
        .iter()
        .find(|package| package.folder == task.folder)
    {
        return Ok(declaring);
    }
    if let [only] = selected[..] {
        return Ok(only);
    }
    Err(refuse(
        "`holdout` cannot tell which package its tests belong to",
        "declare the task in that package, or list only it in `packages`",
    ))
}

/// Dotfiles are left out, so the folder may be a repository of its own.
fn read(folder: &Path) -> Result<HeldOutFiles> {
    let mut files = HeldOutFiles::new();
    let walk = WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.insert(
                RepoPath::relative(folder, entry.path()),
                fs_err::read(entry.path())?,
            );
        }
    }
    Ok(files)
}

/// The name of the test target that cargo would make of this file, if any.
fn target_name(path: &RepoPath) -> Option<String> {
    let path = path.as_str();
    let name = path.strip_suffix("/main.rs").or(path.strip_suffix(".rs"))?;
    (!name.contains('/')).then(|| name.replace(' ', "_"))
}

fn add_to_tree(
    repo: &Repo,
    tree: &TreeId,
    package: &Package,
    files: &HeldOutFiles,
) -> Result<TreeId> {
    let objects = repo.objects();
    let mut manifest = repo
        .files(tree)?
        .text(&package.manifest())
        .unwrap_or_default();
    let mut edits = Vec::new();
    for (path, content) in files {
        let in_package = format!("tests/{path}");
        // Each target is declared outright, since the package may have set `autotests = false`.
        if let Some(name) = target_name(path)
            && !package.targets.iter().any(|target| target.name == name)
        {
            manifest += &format!("\n[[test]]\nname = {name:?}\npath = {in_package:?}\n");
        }
        edits.push((
            package.folder.join(in_package),
            Some(objects.write_file(content)?),
        ));
    }
    edits.push((package.manifest(), Some(objects.write_file(manifest)?)));
    objects.edit_tree(tree, edits)
}
