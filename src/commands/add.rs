//! `add`: write a task's table.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use crate::error::{Exit, refuse};
use crate::files;
use crate::manifest::edit::{self, Setting};
use crate::manifest::{self, Overrides};
use crate::project::Project;
use crate::view::Tone;

pub fn run(context: &Context, name: &str, goal: &str, tests: &[String]) -> Result<Exit> {
    manifest::verify_name(name)?;
    let project = context.project()?;
    let catalog = project.catalog(Overrides::default())?;
    if catalog.names().any(|(known, package)| {
        known == name
            && (context.global.package.is_none() || package == context.global.package.as_deref())
    }) {
        return Err(refuse(
            format!("the task `{name}` exists already"),
            "edit it in Cargo.toml, or choose another name",
        ));
    }
    catalog.undeclared(name, goal, tests)?;
    let mut settings = vec![("goal", Setting::Text(goal))];
    settings.extend((!tests.is_empty()).then_some(("tests", Setting::List(tests))));
    write(context, &project, &[(&["tasks", name], &settings)])?;
    context
        .terminal
        .status(Tone::Plain, "Next", &format!("`cargo ralph task {name}`"));
    Ok(Exit::Done)
}

/// A table's path below `metadata.ralph`, and its keys.
pub(super) type NewTable<'a> = (&'a [&'a str], &'a [(&'a str, Setting<'a>)]);

/// Adds all the tables or none.
pub(super) fn write(context: &Context, project: &Project, tables: &[NewTable]) -> Result<()> {
    let path = dunce::canonicalize(manifest_to_edit(context, project)?)?;
    let mut toml = std::fs::read_to_string(&path)?;
    let parent = if context.global.package.is_some() {
        "package"
    } else {
        edit::parent_table(&toml)
    };
    let mut headers = Vec::new();
    for (below, settings) in tables {
        let keys = [&[parent, "metadata", "ralph"], *below].concat();
        toml = edit::add_table(&toml, &keys, settings)?;
        headers.push(keys.join("."));
    }
    files::write(&path, toml)?;
    let path = path.to_string_lossy();
    for header in headers {
        context
            .terminal
            .status(Tone::Good, "Added", &format!("[{header}] to {path}"));
        if context.terminal.json {
            context.terminal.print_json(
                &serde_json::json!({ "reason": "table-added", "table": header, "path": path }),
            );
        }
    }
    Ok(())
}

fn manifest_to_edit(context: &Context, project: &Project) -> Result<PathBuf> {
    let Some(package) = context.package(project)? else {
        return context.manifest();
    };
    Ok(project.repo.path(&package.manifest()))
}
