//! Signs that a project is an application, which nobody imports.

use super::Audience;
use crate::base::paths;
use crate::project::packages::Project;
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::is_test_path;

/// The files in the root that say how to deploy or start it.
const DEPLOYING: [&str; 8] =
    ["Dockerfile*", "Containerfile", "Procfile", "manage.py", "fly.toml", "vercel.json", "app.yaml", "wrangler.*"];
/// Libraries commit the other lock files too.
const LOCKS: [&str; 2] = ["Pipfile.lock", "requirements.lock"];
const WEB_FRAMEWORKS: [&str; 8] = ["Django", "Flask", "FastAPI", "Next.js", "Nuxt", "NestJS", "SvelteKit", "Spring"];

/// Says why it looks like one, as "it has a Dockerfile".
pub fn application_sign(project: &Project) -> Option<String> {
    if is_unpublished(project) {
        return Some("its manifests publish nothing".to_owned());
    }
    let in_root = || project.listed.iter().map(|file| file.path.as_str()).filter(|path| !path.contains('/'));
    let deploying = DEPLOYING.map(str::to_owned);
    if let Some(path) = in_root().find(|path| fits_any(&deploying, path) || LOCKS.contains(path)) {
        return Some(format!("it has a {path}"));
    }
    let manifest = serde_json::from_str::<serde_json::Value>(&project.read("package.json").unwrap_or_default())
        .unwrap_or_default();
    if manifest["scripts"]["start"].is_string() && manifest["exports"].is_null() && manifest["files"].is_null() {
        return Some("its package.json has a start script".to_owned());
    }
    // A plugin for a framework depends on it too, but has no lock file of the kind that pins a deployment.
    let lock = in_root().find(|path| path.ends_with(".lock") || path.contains("-lock."))?;
    let mut languages = project.listed.iter().filter_map(|file| file.language);
    let framework = languages
        .find_map(|it| project.frameworks(&[], it).find(|it| WEB_FRAMEWORKS.contains(&it.framework.name.as_str())))?;
    Some(format!("it uses {} and has a {lock}", framework.framework.name))
}

/// Whether manifests say of most source files that they are not published. With no manifest, it may be anything.
pub fn is_unpublished(project: &Project) -> bool {
    let (mut all, mut unpublished) = (0, 0);
    for file in project.listed.iter().filter(|file| !is_test_path(&file.path)) {
        let Some(language) = file.language else { continue };
        let is_described = paths::folders_around(&file.path).any(|folder| {
            project.has_manifest(folder)
                || ["requirements.txt", "manage.py"].iter().any(|it| project.exists(&paths::join(folder, it)))
        });
        // Only a Go file says itself who can import it.
        let text = if language.references().compares_structs { project.read(&file.path) } else { None };
        let audience = super::of(language).audience(project, &file.path, &text.unwrap_or_default());
        all += 1;
        unpublished += usize::from(is_described && audience == Audience::Nobody);
    }
    2 * unpublished > all
}
