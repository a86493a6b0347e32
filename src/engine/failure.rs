//! How a command that writes reports a refusal.

use serde::Serialize;

use crate::base::error::{Code, Refusal, RollbackError};

/// The fields by which every command that writes says that it did not succeed.
#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub error_code: Option<Code>,
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollback_errors: Vec<RollbackError>,
}

impl Failure {
    pub fn of(refusal: Option<Refusal>) -> Failure {
        let Some(Refusal { code, message, hint, rollback_errors }) = refusal else { return Failure::default() };
        Failure { error_code: Some(code), error: Some(message), hint: Some(hint), rollback_errors }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        let refusal = Refusal::new(self.error_code?, self.error.clone()?, self.hint.clone()?);
        Some(Refusal { rollback_errors: self.rollback_errors.clone(), ..refusal })
    }

    pub fn exit_status(&self, rolled_back: bool) -> u8 {
        match self.error_code {
            None => 0,
            Some(code) if code.is_fatal() => 3,
            Some(_) if rolled_back => 2,
            Some(_) => 1,
        }
    }
}
