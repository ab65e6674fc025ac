//! `cargo ralph add`

use anyhow::Result;

use crate::cargo::Workspace;
use crate::cli::context::Context;
use crate::config::edit::{self, Setting};
use crate::config::{self, Catalog, Overrides, Parent};
use crate::ui::Tone;
use crate::ui::json::Message;
use crate::util::error::{Exit, refuse};
use crate::util::files;

pub fn run(
    context: &Context,
    name: &str,
    goal: &str,
    tests: &[String],
    flags: &[String],
) -> Result<Exit> {
    config::verify_name(name)?;
    let workspace = context.workspace(&context.repo()?)?;
    let overrides = Overrides {
        config: flags.into(),
        ..Overrides::default()
    };
    let catalog = Catalog::read(&workspace, overrides)?;
    let wanted = context.package;
    if catalog
        .names()
        .any(|(known, package)| known == name && (wanted.is_none() || package == wanted))
    {
        return Err(refuse(
            format!("the task `{name}` exists already"),
            "edit it in Cargo.toml, or choose another name",
        ));
    }
    // This refuses whatever would be refused once it is in the manifest.
    catalog.pipelines(vec![catalog.one_off(name, goal, tests)?])?;

    let mut settings = vec![("goal", goal.into())];
    if !tests.is_empty() {
        settings.push(("tests", tests.into()));
    }
    let more = config::flags::merge(flags)?;
    settings.extend(
        more.iter()
            .map(|(key, value)| (key.as_str(), value.clone())),
    );
    write_tables(
        context,
        &workspace,
        &[NewTable {
            path: vec!["tasks", name],
            settings,
        }],
    )?;
    context
        .terminal
        .status(Tone::Plain, "Next", &format!("`cargo ralph task {name}`"));
    Ok(Exit::Done)
}

pub struct NewTable<'a> {
    /// The keys below `metadata.ralph`.
    pub path: Vec<&'a str>,
    pub settings: Vec<Setting<'a>>,
}

/// Adds all the tables to the manifest, or none.
pub fn write_tables(context: &Context, workspace: &Workspace, tables: &[NewTable]) -> Result<()> {
    let package = context.package(workspace)?;
    let manifest = match package {
        Some(package) => package.manifest().under(workspace.root()),
        None => context.manifest()?,
    };
    // If the manifest is a link, the file behind it is the one to replace.
    let manifest = dunce::canonicalize(manifest)?;
    let mut toml = fs_err::read_to_string(&manifest)?;
    let parent = if package.is_some() {
        Parent::Package
    } else {
        edit::parent_table(&toml)
    }
    .to_string();

    let mut headers = Vec::new();
    for table in tables {
        let path = [
            &[parent.as_str(), "metadata", "ralph"],
            table.path.as_slice(),
        ]
        .concat();
        toml = edit::add_table(&toml, &path, &table.settings)?;
        headers.push(path.join("."));
    }
    files::write(&manifest, toml)?;

    let path = &manifest.to_string_lossy();
    for table in &headers {
        context
            .terminal
            .status(Tone::Good, "Added", &format!("[{table}] to {path}"));
        context.terminal.json(&Message::TableAdded { table, path });
    }
    Ok(())
}
