//! The `.git` of one of our checkouts. It is there for agents and tests, which may do with it what
//! they like. We write it, read two things from it as plain data, and run no git on it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use git2::{Index, IndexEntryExtendedFlag, IndexTime, Repository};

use super::convert::{self, ObjectId};
use super::refs::Head;
use super::repo::Repo;
use crate::model::change::Entry;
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::{FileTime, Stamp};

/// The settings that decide how files look, and who commits. None of them leads to a remote.
const SHARED_SETTINGS: [&str; 7] = [
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "filter.",
    "transcrypt.",
    "user.email",
    "user.name",
];

/// Filters keep their keys in the last two.
const SHARED_FILES: [&str; 5] = [
    "shallow",
    "info/attributes",
    "info/exclude",
    "git-crypt",
    "crypt",
];

/// What the index is to say of a tracked file.
pub enum OnDisk {
    /// With its stamp, git need not read the file to know that it is unchanged.
    Unchanged(Option<Stamp>),
    /// It is missing or differs, and git is not to notice.
    Hidden,
}

/// Replaces the `.git` in `root` with one that borrows the objects, branches and tags of `repo`.
pub fn write(
    repo: &Repo,
    root: &Path,
    head: &Head,
    on_disk: &dyn Fn(&RepoPath) -> OnDisk,
) -> Result<()> {
    let folder = root.join(".git");
    files::remove(&folder)?;
    repo.lend_objects_to(&folder)?;
    for name in SHARED_FILES {
        if let Ok(original) = dunce::canonicalize(repo.git_folder().join(name)) {
            files::copy(&original, &folder.join(name))?;
        }
    }
    files::write(&folder.join("config"), config(repo))?;

    fs_err::create_dir_all(folder.join("refs"))?;
    files::write(&folder.join("packed-refs"), packed_refs(repo)?)?;
    let mut target = format!("{}\n", head.commit);
    if let Some(branch) = &head.branch {
        files::write(&folder.join("refs/heads").join(branch), &target)?;
        target = format!("ref: refs/heads/{branch}\n");
    }
    files::write(&folder.join("HEAD"), target)?;

    let mut index = Index::open_ext(&folder.join("index"), repo.git.object_format())?;
    for (path, entry) in repo.entries(&head.commit)? {
        let mut entry = convert::index_entry(&path, &entry)?;
        let time = |(seconds, nanos): FileTime| IndexTime::new(seconds as i32, nanos);
        match on_disk(&path) {
            OnDisk::Unchanged(stamp) => {
                let stamp = stamp.unwrap_or_default();
                (entry.mtime, entry.file_size) = (time(stamp.modified), stamp.size as u32);
            }
            OnDisk::Hidden => entry.flags_extended = IndexEntryExtendedFlag::SKIP_WORKTREE.bits(),
        }
        index.add(&entry)?;
    }
    Ok(index.write()?)
}

fn config(repo: &Repo) -> String {
    let format = repo.git.object_format();
    let mut text = String::from("[core]\ncheckStat = minimal\n[lfs]\nskipDownloadErrors = true\n");
    // There is no such transport, so a push to any address fails.
    text += "[url \"refused::\"]\npushInsteadOf =\n";
    if format != git2::ObjectFormat::Sha1 {
        text += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
    }
    let quoted = |text: &str| {
        let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{}\"", escaped.replace('\n', r"\n"))
    };
    for (key, value) in repo.settings().all() {
        if SHARED_SETTINGS.iter().any(|start| key.starts_with(start))
            && let Some((section, name)) = key.rsplit_once('.')
        {
            let section = match section.split_once('.') {
                Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
                None => section.into(),
            };
            text += &format!("[{section}]\n{name} = {}\n", quoted(value));
        }
    }
    text
}

fn packed_refs(repo: &Repo) -> Result<Vec<u8>> {
    let mut list = Vec::new();
    for pattern in ["refs/heads/*", "refs/remotes/*", "refs/tags/*"] {
        for reference in repo.git.references_glob(pattern)?.flatten() {
            if let Some(target) = reference.resolve().ok().and_then(|it| it.target()) {
                list.extend(
                    [
                        format!("{target} ").as_bytes(),
                        reference.name_bytes(),
                        b"\n",
                    ]
                    .concat(),
                );
            }
        }
    }
    Ok(list)
}

/// What the index in `root` has. It is empty if libgit2 cannot read that.
pub fn staged(repo: &Repo, root: &Path) -> BTreeMap<RepoPath, Entry> {
    let file = root.join(".git/index");
    let mut staged = BTreeMap::new();
    if file.is_file()
        && let Ok(index) = Index::open_ext(&file, repo.git.object_format())
    {
        for it in index.iter() {
            let entry = convert::entry(it.id, it.mode as i32);
            staged.extend(entry.map(|entry| (RepoPath::from_bytes(&it.path), entry)));
        }
    }
    staged
}

pub fn head(root: &Path) -> Option<CommitId> {
    let head = Repository::open(root).ok()?.refname_to_id("HEAD").ok()?;
    Some(CommitId::from_oid(head))
}
