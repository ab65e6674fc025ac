//! All the tasks that a workspace declares.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::layers::Layers;
use super::overrides::{self, Overrides};
use super::parent::Parent;
use super::table::Table;
use super::values::List;
use super::{flags, goal, merge, read, validate};
use crate::cargo::Workspace;
use crate::model::layout::{self, Layout};
use crate::model::path::RepoPath;
use crate::model::pipeline::{self, Pipeline};
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::{files, text};

/// Every key is checked when the catalog is read. A task as a whole is checked only when it is
/// asked for, so that one task's missing goal file does not hold up the others.
#[derive(Clone)]
pub struct Catalog {
    root: PathBuf,
    workspace: RepoPath,
    layout: Layout,
    /// The defaults of the root manifest, which a one-off task gets.
    defaults: Layers,
    declarations: Vec<Declaration>,
    overrides: Overrides,
    is_for_earlier_stages: bool,
}

#[derive(Clone)]
struct Declaration {
    name: String,
    /// `None` if the workspace declares the task.
    package: Option<String>,
    folder: RepoPath,
    /// The file and line, for messages.
    place: String,
    /// All its layers but the overrides.
    layers: Layers,
}

impl Catalog {
    pub fn read(workspace: &Workspace, overrides: Overrides) -> Result<Catalog> {
        let mut catalog = Catalog {
            root: workspace.root().into(),
            workspace: workspace.folder().clone(),
            layout: workspace.layout().clone(),
            defaults: Layers::default(),
            declarations: Vec::new(),
            overrides,
            is_for_earlier_stages: false,
        };
        let inherited = catalog.add_tasks(workspace.folder(), None, &Layers::default())?;
        catalog.defaults = inherited.clone();
        for package in &workspace.layout().packages {
            let defaults = catalog.add_tasks(&package.folder, Some(&package.name), &inherited)?;
            if package.folder == *workspace.folder() {
                catalog.defaults = defaults;
            }
        }
        Ok(catalog)
    }

    /// Adds the tasks of a package, or those of the workspace. Returns the defaults that they got.
    fn add_tasks(
        &mut self,
        folder: &RepoPath,
        package: Option<&str>,
        inherited: &Layers,
    ) -> Result<Layers> {
        let manifest = layout::manifest_in(folder);
        let toml = files::read_text(&manifest.under(&self.root))?;
        // Most manifests of a large workspace need not be parsed.
        if !toml.to_lowercase().contains("ralph") {
            return Ok(inherited.clone());
        }
        let section = read::section(&manifest, &toml, parent_for(package))?;
        let defaults = inherited.with(folder, section.defaults);
        for task in section.tasks {
            self.declarations.push(Declaration {
                name: task.name,
                package: package.map(String::from),
                folder: folder.clone(),
                place: task.place,
                layers: defaults.with(folder, task.table),
            });
        }
        Ok(defaults)
    }

    /// Each task's name, and the package that declares it, if the workspace does not.
    pub fn names(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.declarations
            .iter()
            .map(|task| (task.name.as_str(), task.package.as_deref()))
    }

    fn task_names(&self) -> impl Iterator<Item = &str> {
        self.declarations.iter().map(|task| task.name.as_str())
    }

    /// Without a package, the task is looked for in the whole workspace.
    pub fn task(&self, name: &str, package: Option<&str>) -> Result<Task> {
        self.resolve(self.declaration(name, package)?)
    }

    /// The manifest and the table that declare the task, even if it is not valid.
    pub fn home_of(&self, name: &str, package: Option<&str>) -> Result<(RepoPath, Parent)> {
        let task = self.declaration(name, package)?;
        Ok((
            layout::manifest_in(&task.folder),
            parent_for(task.package.as_deref()),
        ))
    }

    /// The tasks whose `needs` mean this one.
    pub fn needers_of(&self, name: &str, package: Option<&str>) -> Result<Vec<&str>> {
        let needed = self.declaration(name, package)?;
        let mut needers = Vec::new();
        for other in &self.declarations {
            let has_its_own = self
                .names()
                .any(|it| it == (name, other.package.as_deref()));
            if other
                .layers
                .list(|table| &table.needs)
                .iter()
                .any(|need| need == name)
                && (other.package == needed.package || !has_its_own)
            {
                needers.push(other.name.as_str());
            }
        }
        Ok(needers)
    }

    fn declaration(&self, name: &str, package: Option<&str>) -> Result<&Declaration> {
        let mut found = Vec::new();
        for task in &self.declarations {
            if task.name == name && (package.is_none() || task.package.as_deref() == package) {
                found.push(task);
            }
        }
        match found[..] {
            [] => Err(self.unknown_task(name, package)),
            [task] => Ok(task),
            // The workspace's own task comes first. It wins, since `-p` cannot name it.
            [task, ..] if task.package.is_none() => Ok(task),
            _ => {
                let packages = text::listing(found.iter().filter_map(|task| task.package.as_ref()));
                Err(refuse(
                    format!("the task `{name}` is declared by {packages}"),
                    "choose one with `-p PACKAGE`",
                ))
            }
        }
    }

    fn unknown_task(&self, name: &str, package: Option<&str>) -> anyhow::Error {
        let cause = match package {
            Some(package) => format!("there is no task `{name}` in the package `{package}`"),
            None => format!("there is no task `{name}`"),
        };
        let help = match text::nearest(name, self.task_names()) {
            Some(nearest) if nearest == name => {
                "`cargo ralph list` shows which package declares it".into()
            }
            Some(nearest) => {
                let all = text::listing(self.task_names());
                format!("did you mean `{nearest}`? The tasks are {all}")
            }
            None => format!("declare it with `cargo ralph add {name} --goal \"…\"`"),
        };
        refuse(cause, help)
    }

    /// A task that no manifest declares, with the defaults of the root manifest.
    pub fn one_off(&self, name: &str, goal: &str, tests: &[String]) -> Result<Task> {
        let table = Table {
            goal: Some(goal.into()),
            tests: Some(List(tests.into())),
            ..Table::default()
        };
        let mut task = self.resolve(&Declaration {
            name: name.into(),
            package: None,
            folder: self.workspace.clone(),
            place: "the command line".into(),
            layers: self.defaults.with(&self.workspace, table),
        })?;
        task.is_one_off = true;
        Ok(task)
    }

    /// The wanted tasks, each after all that it `needs`.
    pub fn pipelines(&self, wanted: Vec<Task>) -> Result<Vec<Pipeline>> {
        let earlier = self.for_earlier_stages();
        pipeline::pipelines(wanted, &|name, needer| earlier.needed_task(name, needer))
    }

    /// The same tasks, as stages before the one that the command line names and configures.
    pub fn for_earlier_stages(&self) -> Catalog {
        Catalog {
            is_for_earlier_stages: true,
            ..self.clone()
        }
    }

    /// A task of the needer's own package comes before any other of that name.
    fn needed_task(&self, name: &str, needer: &Task) -> Result<Task> {
        if self
            .names()
            .any(|task| task == (name, needer.package.as_deref()))
        {
            return self.task(name, needer.package.as_deref());
        }
        if self.task_names().any(|other| other == name) {
            return self.task(name, None);
        }
        let help = match text::nearest(name, self.task_names()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("declare it with `cargo ralph add {name} --goal \"…\"`"),
        };
        Err(refuse(
            format!("`{}` needs `{name}`, which is no task", needer.name),
            help,
        ))
    }

    fn resolve(&self, declaration: &Declaration) -> Result<Task> {
        let Declaration { name, place, .. } = declaration;
        validate::verify_name(name)?;
        let mut config = self.overrides.flags_for(name, self.is_for_earlier_stages);
        let layers = declaration
            .layers
            .with(&RepoPath::root(), overrides::of_this_machine())
            .with(&declaration.folder, read::flags(&config)?)
            .with(&RepoPath::root(), self.overrides.to_table());
        let goal = goal::read(&layers, &self.root, name, place)?;
        config.retain(|flag| flags::stays(flag));
        let task = Task {
            name: name.clone(),
            package: declaration.package.clone(),
            folder: declaration.folder.clone(),
            workspace: self.workspace.clone(),
            is_one_off: false,
            issue: None,
            on_finish: merge::on_finish(&layers),
            goal: goal.text,
            goal_file: goal.file,
            conditions: merge::conditions(&layers, &self.root),
            rules: merge::rules(&layers),
            selection: merge::selection(&layers),
            services: merge::services(&layers),
            agents: merge::agents(&layers),
            limits: merge::limits(&layers),
            confinement: merge::confinement(&layers, &self.root),
            needs: layers.list(|table| &table.needs),
            earlier: Vec::new(),
            config: BTreeMap::from_iter((!config.is_empty()).then(|| (name.clone(), config))),
            copy: layers.globs(|table| &table.copy).unwrap_or_default(),
        };
        validate::verify_task(&task, &self.layout, place)?;
        Ok(task)
    }
}

fn parent_for(package: Option<&str>) -> Parent {
    match package {
        Some(_) => Parent::Package,
        None => Parent::Workspace,
    }
}
