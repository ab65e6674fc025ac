//! Asks syn what kind of item a chunk is, and what its name is.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::attribute::Attribute;
use super::chunks::Chunk;
use super::imports::{self, Import};
use super::lex::parse;
use super::token::{Token, as_group, strings};
use crate::model::outline::ItemKind;

pub enum Header {
    Module {
        name: String,
    },
    Impl {
        owner: String,
    },
    Imports(Vec<Import>),
    /// Any item that we treat as a whole.
    Leaf {
        kind: ItemKind,
        name: String,
    },
}

/// Splits an item into its header and the braces that it ends with, if it does.
pub fn split_off_body(tokens: &[TokenTree]) -> (&[TokenTree], Option<&Group>) {
    match as_group(tokens.last(), Delimiter::Brace) {
        Some(body) => (&tokens[..tokens.len() - 1], Some(body)),
        None => (tokens, None),
    }
}

pub fn read(chunk: &Chunk) -> Header {
    let tokens = chunk.without_visibility();
    let is_test = chunk.attributes.iter().any(Attribute::is_test);
    match parse(without_code(tokens)) {
        Some(syn::Item::Mod(module)) => Header::Module {
            name: module.ident.to_string(),
        },
        Some(syn::Item::Impl(block)) => Header::Impl {
            owner: type_name(&block.self_ty),
        },
        Some(syn::Item::Use(statement)) => Header::Imports(imports::of(&statement)),
        Some(syn::Item::ExternCrate(statement)) => Header::Imports(vec![crate_import(&statement)]),
        Some(syn::Item::Macro(item)) => macro_header(&item, tokens),
        Some(syn::Item::Fn(function)) if is_test => leaf(ItemKind::Test, function.sig.ident),
        Some(syn::Item::Fn(function)) => leaf(ItemKind::Value, function.sig.ident),
        Some(syn::Item::Const(item)) => leaf(ItemKind::Value, item.ident),
        Some(syn::Item::Static(item)) => leaf(ItemKind::Value, item.ident),
        Some(syn::Item::Struct(item)) => leaf(ItemKind::Type, item.ident),
        Some(syn::Item::Enum(item)) => leaf(ItemKind::Type, item.ident),
        Some(syn::Item::Union(item)) => leaf(ItemKind::Type, item.ident),
        Some(syn::Item::Trait(item)) => leaf(ItemKind::Type, item.ident),
        Some(syn::Item::Type(item)) => leaf(ItemKind::Type, item.ident),
        // The rest is broken code, code of the 2015 edition, or a macro's own syntax.
        _ if is_test => leaf(ItemKind::Test, name_after_fn(tokens)),
        _ => leaf(ItemKind::Unreadable, name_after_fn(tokens)),
    }
}

fn leaf(kind: ItemKind, name: impl ToString) -> Header {
    Header::Leaf {
        kind,
        name: name.to_string(),
    }
}

/// The item with an empty body, or with `0` as its value. That code does not name the item, and it
/// could be broken, or hold a chain of operators so long that syn overflows the stack.
fn without_code(tokens: &[TokenTree]) -> TokenStream {
    if let (header, Some(_body)) = split_off_body(tokens) {
        return quote!(#(#header)* {});
    }
    let has_value = tokens.first().is_word("const") || tokens.first().is_word("static");
    if has_value && let Some(equals) = tokens.iter().position(|token| token.is_punct('=')) {
        let declaration = &tokens[..=equals];
        return quote!(#(#declaration)* 0;);
    }
    tokens.iter().cloned().collect()
}

fn type_name(of: &syn::Type) -> String {
    match of {
        syn::Type::Path(name) => last_segment(&name.path),
        other => other.to_token_stream().to_string(),
    }
}

fn last_segment(path: &syn::Path) -> String {
    path.segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default()
}

fn crate_import(statement: &syn::ItemExternCrate) -> Import {
    let name = match &statement.rename {
        Some((_as, name)) => name,
        None => &statement.ident,
    };
    Import {
        path: vec![statement.ident.to_string()],
        name: name.to_string(),
    }
}

fn macro_header(item: &syn::ItemMacro, tokens: &[TokenTree]) -> Header {
    if let Some(defined) = &item.ident {
        return leaf(ItemKind::MacroDefinition, defined);
    }
    let called = last_segment(&item.mac.path);
    if called == "include" {
        return leaf(ItemKind::Include, strings(tokens).concat());
    }
    leaf(ItemKind::MacroCall, called)
}

fn name_after_fn(tokens: &[TokenTree]) -> String {
    let (header, _body) = split_off_body(tokens);
    let pair = header.windows(2).find(|pair| pair[0].is_word("fn"));
    pair.map(|pair| pair[1].to_string()).unwrap_or_default()
}
