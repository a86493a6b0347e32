//! `BACKEND[@PROVIDER]/MODEL[:EFFORT]`.

use std::str::FromStr;

use super::api::Api;

/// Anything else after a colon is part of the model's name, as in `qwen3:8b`.
const EFFORTS: [&str; 8] = ["off", "none", "minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Claude,
    Codex,
    Kimi,
    Pi,
    Anthropic,
    OpenAi,
}

const BACKENDS: [(&str, Backend); 6] = [
    ("claude", Backend::Claude),
    ("codex", Backend::Codex),
    ("kimi", Backend::Kimi),
    ("pi", Backend::Pi),
    ("anthropic", Backend::Anthropic),
    ("openai", Backend::OpenAi),
];

#[derive(Clone, Debug)]
pub struct Spec {
    pub backend: Backend,
    pub provider: Option<String>,
    pub model: String,
    pub effort: Option<String>,
}

impl Spec {
    /// `None` for an agent CLI.
    pub fn api(&self) -> Option<Api> {
        match self.backend {
            Backend::Anthropic => Some(Api::Anthropic),
            Backend::OpenAi => Some(Api::OpenAi),
            Backend::Claude | Backend::Codex | Backend::Kimi | Backend::Pi => None,
        }
    }

    pub fn is_http(&self) -> bool {
        self.api().is_some()
    }

    pub fn name(&self) -> &'static str {
        BACKENDS.iter().find(|(_, backend)| *backend == self.backend).map_or("", |(name, _)| name)
    }
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Spec, String> {
        let form = || {
            format!(
                "write BACKEND[@PROVIDER]/MODEL[:EFFORT], where the backend is one of {}",
                BACKENDS.map(|(name, _)| name).join(", ")
            )
        };
        let (head, tail) = text.split_once('/').ok_or_else(form)?;
        let (name, provider) = head.split_once('@').map_or((head, None), |(name, provider)| (name, Some(provider)));
        let (model, effort) = tail
            .rsplit_once(':')
            .filter(|(_, effort)| EFFORTS.contains(effort))
            .map_or((tail, None), |(model, effort)| (model, Some(effort)));
        let (_, backend) = BACKENDS.into_iter().find(|(known, _)| *known == name).ok_or_else(form)?;
        if [Some(model), provider].into_iter().flatten().any(|part| part.is_empty() || part.starts_with('-')) {
            return Err(form());
        }
        let spec = Spec {
            backend,
            provider: provider.map(str::to_owned),
            model: model.to_owned(),
            effort: effort.map(str::to_owned),
        };
        match provider {
            Some(_) if spec.is_http() => {
                Err(format!("{name} takes no provider; give another endpoint with --base-url"))
            }
            Some(other)
                if backend == Backend::Claude && !["anthropic", "bedrock", "vertex", "foundry"].contains(&other) =>
            {
                Err("claude's providers are anthropic, bedrock, vertex and foundry".to_owned())
            }
            _ => Ok(spec),
        }
    }
}
