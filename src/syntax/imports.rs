//! Takes a `use` statement apart into the names that it binds.

use syn::UseTree;

pub struct Import {
    pub path: Vec<String>,
    /// The name that is bound, or `*` for a glob.
    pub name: String,
}

pub fn of(statement: &syn::ItemUse) -> Vec<Import> {
    let mut imports = Vec::new();
    collect(&statement.tree, &[], &mut imports);
    imports
}

fn collect(tree: &UseTree, prefix: &[String], imports: &mut Vec<Import>) {
    match tree {
        UseTree::Path(step) => collect(&step.tree, &extended(prefix, &step.ident), imports),
        UseTree::Name(leaf) => {
            let path = extended(prefix, &leaf.ident);
            let name = path.last().cloned().unwrap_or_default();
            imports.push(Import { path, name });
        }
        UseTree::Rename(leaf) => imports.push(Import {
            path: extended(prefix, &leaf.ident),
            name: leaf.rename.to_string(),
        }),
        UseTree::Glob(_) => imports.push(Import {
            path: prefix.into(),
            name: "*".into(),
        }),
        UseTree::Group(list) => {
            for tree in &list.items {
                collect(tree, prefix, imports);
            }
        }
    }
}

fn extended(prefix: &[String], step: &syn::Ident) -> Vec<String> {
    let mut path = prefix.to_vec();
    if step != "self" {
        path.push(step.to_string());
    }
    path
}
