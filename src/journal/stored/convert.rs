//! Converts between the stored types and those of `model/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;

/// The form in which a `Domain` value is stored.
pub trait Stored<Domain> {
    fn store(value: &Domain) -> Self;
    fn load(self) -> Domain;
}

/// Declares a stored struct with the same fields as a domain struct, and converts field by field.
///
/// If the domain struct changes, this stops compiling, so the format never changes by accident.
macro_rules! stored_struct {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident for $domain:path {
            $($(#[$field_attribute:meta])* $field:ident: $stored:ty,)*
        }
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub struct $name {
            $($(#[$field_attribute])* $field: $stored,)*
        }

        impl Stored<$domain> for $name {
            fn store(value: &$domain) -> $name {
                $name { $($field: Stored::store(&value.$field),)* }
            }

            fn load(self) -> $domain {
                $domain { $($field: self.$field.load(),)* }
            }
        }
    };
}

pub(super) use stored_struct;

/// The same for an enum. The one value of a tuple variant gets a name here, as in `Shell(script: String)`.
macro_rules! stored_enum {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident for $domain:path {
            $(
                $variant:ident
                $(($value:ident: $inner:ty))?
                $({ $($(#[$field_attribute:meta])* $field:ident: $stored:ty),* $(,)? })?,
            )*
        }
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub enum $name {
            $($variant $(($inner))? $({ $($(#[$field_attribute])* $field: $stored),* })?,)*
        }

        impl Stored<$domain> for $name {
            fn store(value: &$domain) -> $name {
                use $domain as Domain;
                match value {$(
                    Domain::$variant $(($value))? $({ $($field),* })? => {
                        $name::$variant $((Stored::store($value)))? $({ $($field: Stored::store($field)),* })?
                    }
                )*}
            }

            fn load(self) -> $domain {
                use $domain as Domain;
                match self {$(
                    $name::$variant $(($value))? $({ $($field),* })? => {
                        Domain::$variant $(($value.load()))? $({ $($field: $field.load()),* })?
                    }
                )*}
            }
        }
    };
}

pub(super) use stored_enum;

impl<Domain, S: Stored<Domain>> Stored<Box<Domain>> for Box<S> {
    fn store(value: &Box<Domain>) -> Box<S> {
        Box::new(S::store(value))
    }

    fn load(self) -> Box<Domain> {
        Box::new(S::load(*self))
    }
}

macro_rules! stored_as_itself {
    ($($plain:ty),*) => {$(
        impl Stored<$plain> for $plain {
            fn store(value: &$plain) -> $plain {
                value.clone()
            }

            fn load(self) -> $plain {
                self
            }
        }
    )*};
}

stored_as_itself!(
    bool, usize, u64, f64, String, Duration, PathBuf, RepoPath, CommitId, TreeId
);

impl<Domain, S: Stored<Domain>> Stored<Option<Domain>> for Option<S> {
    fn store(value: &Option<Domain>) -> Option<S> {
        value.as_ref().map(S::store)
    }

    fn load(self) -> Option<Domain> {
        self.map(S::load)
    }
}

impl<Domain, S: Stored<Domain>> Stored<Vec<Domain>> for Vec<S> {
    fn store(values: &Vec<Domain>) -> Vec<S> {
        values.iter().map(S::store).collect()
    }

    fn load(self) -> Vec<Domain> {
        self.into_iter().map(S::load).collect()
    }
}

impl<Domain: Ord, S: Stored<Domain>> Stored<BTreeSet<Domain>> for Vec<S> {
    fn store(values: &BTreeSet<Domain>) -> Vec<S> {
        values.iter().map(S::store).collect()
    }

    fn load(self) -> BTreeSet<Domain> {
        self.into_iter().map(S::load).collect()
    }
}

impl<Key: Ord, Value, K: Stored<Key>, V: Stored<Value>> Stored<BTreeMap<Key, Value>>
    for Vec<(K, V)>
{
    fn store(map: &BTreeMap<Key, Value>) -> Vec<(K, V)> {
        map.iter()
            .map(|(key, value)| (K::store(key), V::store(value)))
            .collect()
    }

    fn load(self) -> BTreeMap<Key, Value> {
        self.into_iter()
            .map(|(key, value)| (key.load(), value.load()))
            .collect()
    }
}

/// An enum without data, stored by the name that users know it by, such as `rolled-back`.
#[derive(Default)]
pub struct Name<T>(T);

impl<T: Copy> Stored<T> for Name<T> {
    fn store(value: &T) -> Name<T> {
        Name(*value)
    }

    fn load(self) -> T {
        self.0
    }
}

impl<T: Display> Serialize for Name<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Name<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name<T>, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map(Name).map_err(serde::de::Error::custom)
    }
}
