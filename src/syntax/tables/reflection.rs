//! The part of a language's table that says how code is reached without its name being written.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reflection {
    /// Functions that load the module or class which their argument names.
    pub loaders: Vec<String>,
    /// Functions and types that load many, whatever their arguments.
    pub scanners: Vec<String>,
    /// Names which show that a file that loads code looks in its own folder.
    pub own_folder: Vec<String>,
    /// Functions that look a method up by an argument, or list all methods, where that is not done through the object.
    pub member_lookups: Vec<String>,
    /// The modules and the built-in functions that look up any member of an object which they are handed.
    pub object_lookups: Vec<String>,
    /// The modules and the built-in functions whose results never hold their arguments.
    pub scalar_makers: Vec<String>,
    /// The modules and the built-in types whose objects only store what they are given.
    pub collections: Vec<String>,
    /// Folders that frameworks load as a whole. One stays if nothing imports any of its files.
    pub loaded_folders: Vec<String>,
    /// Settings whose globs choose files to inspect, and not to run.
    pub inspecting_settings: Vec<String>,
    /// Settings in which a folder says where imports or output go, and not what to load.
    pub placing_settings: Vec<String>,
    /// The top-level modules that come with the language.
    pub built_in_modules: Vec<String>,
}
