//! Results in the forms that other programs read.

pub mod brief;
pub mod check;
pub mod markdown;
pub mod measurement;
pub mod page;
pub mod pull_request;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::{ReplaceBoolSchemas, RestrictFormats};
use serde_json::Value;

/// "Anything" is written as `{}`: some MCP clients drop every tool if a property's schema is `true`. They
/// also warn of each format that is no standard's, such as `uint32`.
fn settings() -> SchemaSettings {
    let mut as_objects = ReplaceBoolSchemas::default();
    as_objects.skip_additional_properties = true;
    SchemaSettings::draft2020_12().with_transform(as_objects).with_transform(RestrictFormats::default())
}

/// The JSON Schema of what is read as a `T`. It has no references, which not every model's API follows.
pub fn input_schema<T: JsonSchema>() -> Value {
    settings().with(|it| it.inline_subschemas = true).into_generator().into_root_schema_for::<T>().to_value()
}

/// The JSON Schema of what a `T` is printed as.
pub fn output_schema<T: JsonSchema>() -> Value {
    settings().for_serialize().into_generator().into_root_schema_for::<T>().to_value()
}
