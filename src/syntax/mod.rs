//! One file at a time: its language, the front end that parses it, and the model that is the same for all languages.

pub mod analysis;
pub mod cognitive;
pub mod facts;
pub mod frames;
pub mod front_end;
pub mod functions;
pub mod javascript;
pub mod limits;
pub mod lines;
pub mod python;
pub mod resources;
pub mod rewrite;
pub mod rust;
pub mod skim;
pub mod source;
pub mod stores;
pub mod survey;
pub mod surveyor;
pub mod tables;
pub mod tally;
pub mod tokens;
pub mod tree;
pub mod treesitter;
pub mod values;
