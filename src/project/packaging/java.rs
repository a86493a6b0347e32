//! Whether a Maven or Gradle module is an application. A Gradle build is a program, so both are only searched for signs.

use super::{Audience, Packaging};
use crate::base::paths;
use crate::project::packages::Project;

const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];
const APPLICATION_SIGNS: [&str; 10] = [
    "mainClass",
    "Main-Class",
    "applicationId",
    "android.application",
    "spring-boot-maven-plugin",
    "org.springframework.boot\"",
    "org.springframework.boot'",
    "quarkus-maven-plugin",
    "<packaging>war<",
    "<maven.deploy.skip>true",
];
const PUBLISHING_SIGNS: [&str; 9] = [
    "maven-publish",
    "maven.publish",
    "java-library",
    "android.library",
    "<distributionManagement>",
    "publishing-maven-plugin",
    "nexus-staging",
    "maven-gpg-plugin",
    "<scm>",
];

/// `None` if the folder has no build file.
fn is_published(project: &Project, folder: &str) -> Option<bool> {
    let text = BUILD_FILES.iter().find_map(|name| project.read(&paths::join(folder, name)))?;
    // Spring's template for an application has an empty `<scm>`.
    let text = text.replace("<scm>\n\t\t<connection/>", "");
    let has_any = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    Some(has_any(&PUBLISHING_SIGNS) || !(has_any(&APPLICATION_SIGNS) || only_serves_application(project, folder)))
}

/// Whether the module is one of a build that publishes nothing, and in which an application depends on it.
fn only_serves_application(project: &Project, folder: &str) -> bool {
    let builds = project.listed.iter().filter(|file| BUILD_FILES.contains(&paths::file_name(&file.path)));
    let texts: Vec<_> = builds.filter_map(|file| project.read(&file.path)).collect();
    let has_any = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let name = paths::file_name(folder);
    let needs_it = |text: &str| {
        [format!("<artifactId>{name}<"), format!(":{name}\""), format!(":{name}'")].iter().any(|it| text.contains(it))
    };
    !folder.is_empty()
        && !texts.iter().any(|text| has_any(text, &PUBLISHING_SIGNS))
        && texts.iter().any(|text| has_any(text, &APPLICATION_SIGNS) && needs_it(text))
}

pub struct Java;

impl Packaging for Java {
    fn audience(&self, project: &Project, path: &str, _: &str) -> Audience {
        let published = |folder| project.remember(&format!("java {folder}"), || is_published(project, folder));
        match paths::folders_around(path).find_map(published) {
            Some(false) => Audience::Nobody,
            Some(true) | None => Audience::Everyone,
        }
    }
}
