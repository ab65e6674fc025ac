//! What a task's sandbox leaves writable, what it hides, and which variables it withholds, apart from
//! the checkout itself.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::model::task::Confinement;
use crate::process::{Mode, Sandbox};
use crate::util::error::refuse;
use crate::util::files;

/// The usual places of keys, and of the sockets that give a user's rights away. A place whose variable
/// is not set is passed over, and a variable may be an address with the path in it.
const HIDDEN: [&str; 29] = [
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$DBUS_SESSION_BUS_ADDRESS",
    "$DOCKER_CONFIG",
    "$DOCKER_HOST",
    "$GH_CONFIG_DIR",
    "$HOME/.aws",
    "$HOME/.cache/git/credential",
    "$HOME/.config/gh",
    "$HOME/.config/git/credentials",
    "$HOME/.docker",
    "$HOME/.git-credential-cache",
    "$HOME/.git-credentials",
    "$HOME/.gnupg",
    "$HOME/.kube",
    "$HOME/.local/share/keyrings",
    "$HOME/.netrc",
    "$HOME/.npmrc",
    "$HOME/.pypirc",
    "$HOME/.ssh",
    "$KUBECONFIG",
    "$SSH_AUTH_SOCK",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_RUNTIME_DIR",
    "/run/containerd",
    "/run/podman",
    "/run/user",
    "/var/run/docker.sock",
];

/// The variables that publish or push, besides the tokens of cargo's other registries.
const WITHHELD: [&str; 12] = [
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "CARGO_REGISTRY_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "NODE_AUTH_TOKEN",
    "NPM_TOKEN",
    "SSH_AUTH_SOCK",
    "TWINE_PASSWORD",
];

/// With these a confined cargo still takes its turn among the others.
const CARGOS_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

/// `None` if the task wants no sandbox.
pub fn sandbox_for(confinement: &Confinement) -> Result<Option<Sandbox>> {
    if !confinement.is_on() {
        return Ok(None);
    }
    if let Some(path) = confinement.writable.iter().find(|it| !it.exists()) {
        return Err(refuse(
            format!("`writable` names {}, which does not exist", path.display()),
            "create it first, since nothing in the sandbox can",
        ));
    }

    // Cargo never checks a dependency's source again, so an edit there would outlast the run.
    let mut mounts = vec![(cargo_home(), Mode::ReadOnly)];
    for place in HIDDEN {
        // A variable that is passed on is of no use without the place that it names.
        let is_passed = confinement.pass_env.iter().any(|it| place[1..] == *it);
        let mode = if is_passed {
            Mode::Writable
        } else {
            Mode::Hidden
        };
        mounts.extend(
            expand(place)
                .iter()
                .flat_map(env::split_paths)
                .map(|it| (it, mode)),
        );
    }
    mounts.retain(|(path, _)| {
        dunce::canonicalize(path).is_ok_and(|it| !confinement.writable.contains(&it))
    });

    let mut writable = confinement.writable.clone();
    writable.extend(["/tmp".into(), env::temp_dir()]);
    writable.extend(
        CARGOS_LOCKS
            .map(|name| cargo_home().join(name))
            .into_iter()
            .filter(|it| files::open_for_append(it).is_ok()),
    );
    mounts.extend(writable.into_iter().map(|it| (it, Mode::Writable)));

    let mut withheld =
        Vec::from_iter(env::vars_os().filter_map(|(name, _)| name.into_string().ok()));
    withheld.retain(|name| {
        let is_registry_token = name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_TOKEN");
        (is_registry_token || WITHHELD.contains(&name.as_str()))
            && !confinement.pass_env.contains(name)
    });
    Sandbox::new(mounts, withheld).map(Some)
}

fn cargo_home() -> PathBuf {
    let default = || env::home_dir().unwrap_or_default().join(".cargo");
    env::var_os("CARGO_HOME").map_or_else(default, PathBuf::from)
}

fn expand(place: &str) -> Option<PathBuf> {
    let Some(place) = place.strip_prefix('$') else {
        return Some(place.into());
    };
    let (variable, below) = place.split_once('/').unwrap_or((place, ""));
    let mut path = match variable {
        "CARGO_HOME" => cargo_home(),
        "HOME" => env::home_dir()?,
        _ => {
            let value = env::var(variable).ok()?;
            let address = value
                .trim_start_matches("unix://")
                .trim_start_matches("unix:path=");
            address.split(',').next()?.into()
        }
    };
    path.extend(below.split_terminator('/'));
    // Some systems have the temporary folder stand in for one of these.
    (path.is_absolute() && !env::temp_dir().starts_with(&path)).then_some(path)
}
