//! Finds the tasks of a workspace, and makes a validated task of each.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::layers::{Layer, Layers, located};
use super::read;
use super::table::{AgentName, List, Table};
use crate::error::refuse;
use crate::layout::Layout;
use crate::task::{Agent, Task};
use crate::{paths, text};

const LONGEST_GOAL: u64 = 64 * 1024;

/// What the environment and the command line say, which beats every manifest.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub max_iterations: Option<std::num::NonZeroUsize>,
}

#[derive(Clone)]
struct Declared {
    name: String,
    package: Option<String>,
    place: String,
    /// From the weakest to the task's own.
    layers: Vec<Layer>,
}

/// All the tasks of a workspace.
#[derive(Clone)]
pub struct Catalog {
    root: PathBuf,
    workspace: String,
    layout: Layout,
    defaults: Vec<Layer>,
    declared: Vec<Declared>,
    overrides: Overrides,
}

pub fn verify_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_alphanumeric() || "-_".contains(c);
    if name.is_empty() || name.len() > 100 || name.starts_with('-') || !name.chars().all(allowed) {
        return Err(refuse(
            format!("`{}` cannot be a task's name", text::one_line(name, 110)),
            "it names a branch too: use up to 100 letters, digits, `-` and `_`",
        ));
    }
    Ok(())
}

impl Catalog {
    /// `root` is the repository's, and `workspace` the root manifest's folder within it.
    pub fn read(
        root: &Path,
        workspace: &str,
        layout: &Layout,
        overrides: Overrides,
    ) -> Result<Catalog> {
        let (root, layout) = (root.to_owned(), layout.clone());
        let mut catalog = Catalog {
            root,
            workspace: workspace.into(),
            layout,
            defaults: Vec::new(),
            declared: Vec::new(),
            overrides,
        };
        catalog.defaults = catalog.add_section(workspace, None, Vec::new())?;
        let inherited = catalog.defaults.clone();
        for package in catalog.layout.packages.clone() {
            let layers =
                catalog.add_section(&package.folder, Some(package.name), inherited.clone())?;
            if package.folder == workspace {
                catalog.defaults = layers;
            }
        }
        Ok(catalog)
    }

    /// Gives the layers with this section's defaults on top.
    fn add_section(
        &mut self,
        folder: &str,
        package: Option<String>,
        mut layers: Vec<Layer>,
    ) -> Result<Vec<Layer>> {
        let file = paths::join(folder, "Cargo.toml");
        let toml = text::decode(&std::fs::read(self.root.join(paths::native(&file)))?);
        if !toml.to_lowercase().contains("ralph") {
            return Ok(layers);
        }
        let section = read::section(
            &file,
            &toml,
            if package.is_some() {
                "package"
            } else {
                "workspace"
            },
        )?;
        layers.push(Layer {
            folder: folder.into(),
            table: section.defaults,
        });
        for (name, place, table) in section.tasks {
            let layers = [
                &layers[..],
                &[Layer {
                    folder: folder.into(),
                    table,
                }],
            ]
            .concat();
            self.declared.push(Declared {
                name,
                package: package.clone(),
                place,
                layers,
            });
        }
        Ok(layers)
    }

    /// Each task's name and package.
    pub fn names(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.declared
            .iter()
            .map(|task| (task.name.as_str(), task.package.as_deref()))
    }

    pub fn task(&self, name: &str, package: Option<&str>) -> Result<Task> {
        let in_package = |task: &&Declared| package.is_none() || task.package.as_deref() == package;
        let found: Vec<_> = self
            .declared
            .iter()
            .filter(|task| task.name == name)
            .filter(in_package)
            .collect();
        match found[..] {
            [task] => self.resolve(task),
            // With no `-p` there would be no other way to name the workspace's own.
            [task, ..] if task.package.is_none() => self.resolve(task),
            [] => Err(self.unknown(name, package)),
            _ => Err(refuse(
                format!(
                    "the task `{name}` is declared by {}",
                    text::listing(found.iter().filter_map(|task| task.package.as_ref()))
                ),
                "choose one with `-p PACKAGE`",
            )),
        }
    }

    fn unknown(&self, name: &str, package: Option<&str>) -> anyhow::Error {
        let names = || self.names().map(|(name, _)| name);
        let within = package
            .map(|package| format!(" in the package `{package}`"))
            .unwrap_or_default();
        let help = match text::nearest(name, names()) {
            Some(nearest) if nearest != name => {
                format!(
                    "did you mean `{nearest}`? The tasks are {}",
                    text::listing(names())
                )
            }
            Some(_) => "`cargo ralph list` shows which package declares it".into(),
            None => format!("declare it with `cargo ralph add {name} --goal \"…\"`"),
        };
        refuse(format!("there is no task `{name}`{within}"), help)
    }

    /// A task that no manifest declares, with the defaults of the root manifest.
    pub fn undeclared(&self, name: &str, goal: &str, tests: &[String]) -> Result<Task> {
        let table = Table {
            goal: Some(goal.into()),
            tests: Some(List(tests.into())),
            ..Table::default()
        };
        let layers = [
            &self.defaults[..],
            &[Layer {
                folder: self.workspace.clone(),
                table,
            }],
        ]
        .concat();
        Ok(Task {
            is_one_off: true,
            ..self.resolve(&Declared {
                name: name.into(),
                package: None,
                place: "the command line".into(),
                layers,
            })?
        })
    }

    fn resolve(&self, declared: &Declared) -> Result<Task> {
        verify_name(&declared.name)?;
        let agent = self.overrides.agent.clone().map(AgentName);
        let table = Table {
            agent,
            model: self.overrides.model.clone(),
            max_iterations: self.overrides.max_iterations,
            ..Table::default()
        };
        let layers = Layers(
            [
                &declared.layers[..],
                &[Layer {
                    folder: String::new(),
                    table,
                }],
            ]
            .concat(),
        );
        let (goal, goal_file) = self.goal(declared, &layers)?;
        let task = Task {
            name: declared.name.clone(),
            package: declared.package.clone(),
            folder: declared
                .layers
                .last()
                .map(|own| own.folder.clone())
                .unwrap_or_default(),
            workspace: self.workspace.clone(),
            is_one_off: false,
            goal,
            goal_file,
            conditions: layers.conditions(&self.root),
            rules: layers.rules(),
            selection: layers.selection(),
            agents: layers.agents(),
            limits: layers.limits(),
            needs: layers.list(|t| &t.needs),
            earlier: Vec::new(),
            copy: layers.globs(|t| &t.copy).unwrap_or_default(),
        };
        self.validate(&task, &declared.place)?;
        Ok(task)
    }

    fn goal(&self, declared: &Declared, layers: &Layers) -> Result<(String, Option<String>)> {
        let Declared { name, place, .. } = declared;
        let layer = layers
            .0
            .iter()
            .rev()
            .find(|layer| layer.table.goal.is_some() || layer.table.goal_file.is_some());
        let too_long = || {
            refuse(
                format!("{place}: the goal of `{name}` is over 64 KiB"),
                "move the details to files, and list them under `reference`",
            )
        };
        let (goal, file) = match layer
            .map(|layer| (&layer.folder, &layer.table.goal, &layer.table.goal_file))
        {
            Some((_, Some(_), Some(_))) => {
                return Err(refuse(
                    format!("{place}: `{name}` has both `goal` and `goal-file`"),
                    "keep one",
                ));
            }
            Some((_, Some(goal), None)) => (goal.replace("\r\n", "\n"), None),
            Some((folder, None, Some(file))) => {
                let path = located(&self.root, folder, file);
                let full = self.root.join(paths::native(&path));
                if full
                    .metadata()
                    .is_ok_and(|metadata| metadata.len() > LONGEST_GOAL)
                {
                    return Err(too_long());
                }
                let bytes = std::fs::read(full).map_err(|error| {
                    refuse(
                        format!("{place}: the `goal-file` `{path}` cannot be read: {error}"),
                        "its path is relative to the manifest",
                    )
                })?;
                let goal = text::decode(&bytes);
                if goal.contains('\0')
                    || goal.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err()
                {
                    return Err(refuse(
                        format!(
                            "{place}: the `goal-file` `{path}` is in an encoding that cannot be told"
                        ),
                        "save it as UTF-8",
                    ));
                }
                (goal, Some(path))
            }
            _ => (String::new(), None),
        };
        if goal.trim().is_empty() {
            return Err(refuse(
                format!("{place}: the task `{name}` has no goal"),
                "say what to achieve, in `goal = \"…\"` or a `goal-file`",
            ));
        }
        if goal.len() as u64 > LONGEST_GOAL {
            Err(too_long())
        } else {
            Ok((goal.trim().into(), file))
        }
    }

    fn validate(&self, task: &Task, place: &str) -> Result<()> {
        let members = || {
            self.layout
                .packages
                .iter()
                .map(|package| package.name.as_str())
        };
        if let Some(name) = task
            .selection
            .packages
            .iter()
            .find(|name| self.layout.package(name).is_none())
        {
            return Err(refuse(
                format!("{place}: `{name}` is no package of this workspace"),
                format!("its packages are {}", text::listing(members())),
            ));
        }
        let filters = task.conditions.tests.iter().chain(&task.selection.skip);
        if filters.clone().any(|filter| filter.trim().is_empty()) {
            return Err(refuse(
                format!("{place}: an empty filter in `tests` or `skip` would match every test"),
                "remove it",
            ));
        }
        Ok(())
    }
}
