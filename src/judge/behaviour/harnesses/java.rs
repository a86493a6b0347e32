//! Java's executor finds the public classes' members by reflection. It is compiled with `javac` alone, on the jars that
//! the tests load.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::error::Result;
use crate::base::exec::{self, quote};
use crate::base::paths;
use crate::judge::behaviour::carve::{self, Meaning};
use crate::judge::behaviour::catalogue::Declarations;
use crate::judge::behaviour::harness::{
    Bench, FileEdit, Harness, RunTests, Setup, Source, compile_failure, write_files,
};
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::survey::{Kind, Visibility};

const EXECUTOR: [(&str, &str); 5] = [
    ("Executor.java", include_str!("../../../../harnesses/java/Executor.java")),
    ("Hits.java", include_str!("../../../../harnesses/java/Hits.java")),
    ("Types.java", include_str!("../../../../harnesses/java/Types.java")),
    ("Values.java", include_str!("../../../../harnesses/java/Values.java")),
    ("Wire.java", include_str!("../../../../harnesses/java/Wire.java")),
];
const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];
/// The most files whose classes are entries.
const ROOT_FILES: usize = 150;
/// Both machines start quickly, share few cores, and keep their stack traces.
const MACHINE: &str = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:-OmitStackTraceInFastThrow";

pub struct Java;

impl Harness for Java {
    fn package_folder(&self, project: &Project, path: &str) -> String {
        let is_module = |folder: &&str| BUILD_FILES.iter().any(|name| project.exists(&paths::join(folder, name)));
        paths::folders_around(path).find(is_module).unwrap_or_default().to_owned()
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, run_tests: RunTests) -> Result<Setup<'a>> {
        let home = bench.sources.first().map_or("", source_root);
        let sources: Vec<_> = bench
            .sources
            .iter()
            .enumerate()
            .filter(|(index, it)| *index < bench.changed || source_root(it) == home)
            .map(|(_, it)| it)
            .take(ROOT_FILES)
            .collect();
        let classes = classes(&sources);
        let names = |test: &Source, name: &str| {
            let imports =
                test.file.survey.definitions.iter().filter(|it| it.name == name).filter_map(|it| it.import.as_ref());
            let owner = imports.filter_map(|import| classes.get(paths::last_segment(&import.module))).next();
            classes
                .get(name)
                .cloned()
                .map(Meaning::Entry)
                .or_else(|| Some(Meaning::Member(owner?.clone(), name.to_owned())))
        };
        let steps = carve::steps(bench.tests, bench.table, &names);
        let jars = jars(bench, run_tests)?;
        let (mut call_entries, mut cases) = (Vec::new(), Vec::new());
        for (number, call) in bench.calls.iter().enumerate() {
            let package =
                bench.sources.iter().find(|it| it.file.path == call.path).map_or("", |it| &it.file.survey.package);
            let clause = if package.is_empty() { String::new() } else { format!("package {package};") };
            let body = format!(
                "public static Object run() throws Exception {{ {}\nreturn {}\n; }}",
                call.setup, call.expression
            );
            cases.push((
                format!("BridgeCase{number}.java"),
                format!("{clause} public class BridgeCase{number} {{ {body} }}"),
            ));
            call_entries.push(format!("{package}.BridgeCase{number}").trim_start_matches('.').to_owned());
        }
        // The classes are built outside any module.
        let descriptors = bench.project.listed.iter().filter(|it| paths::file_name(&it.path) == "module-info.java");
        Ok(Setup {
            entries: classes.into_values().collect(),
            spare_entries: Vec::new(),
            call_entries,
            declarations: Declarations::default(),
            steps,
            edits: descriptors.map(|it| (it.path.clone(), FileEdit::Delete)).collect(),
            build: Box::new(move |dir, folder| build(bench, dir, folder, &sources, &jars, &cases)),
        })
    }
}

fn source_root(source: &Source) -> &str {
    let (folder, package) = (paths::folder(&source.file.path), &source.file.survey.package);
    folder.strip_suffix(&package.replace('.', "/")).unwrap_or(folder).trim_end_matches('/')
}

/// By its simple name, the binary name of each public class.
fn classes<'a>(sources: &[&'a Source]) -> BTreeMap<&'a str, String> {
    let mut classes = BTreeMap::new();
    for survey in sources.iter().map(|it| &it.file.survey) {
        for (index, definition) in survey.definitions.iter().enumerate() {
            if survey.lineage(Some(index)).all(|it| it.kind == Kind::Type && it.visibility >= Visibility::Internal) {
                let name = format!("{}.{}", survey.package, survey.qualified(Some(index)).replace('.', "$"));
                classes.entry(definition.name.as_str()).or_insert(name.trim_start_matches('.').to_owned());
            }
        }
    }
    classes
}

/// Those that the project holds or its command names, and those that its build tool loads when it runs the tests.
fn jars(bench: &Bench, run_tests: RunTests) -> Result<BTreeSet<String>> {
    let mut texts = vec![bench.command.to_owned(), std::env::var("CLASSPATH").unwrap_or_default()];
    texts.extend(
        exec::scripts_run_by(bench.command, &bench.root.path)
            .iter()
            .filter_map(|path| crate::base::text::read_file(path).ok()),
    );
    let words = texts.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || ":;'\"=".contains(c)));
    let mut jars: BTreeSet<_> =
        words.filter(|word| word.ends_with(".jar") || word.ends_with("/*")).map(str::to_owned).collect();
    jars.extend(bench.project.listed.iter().filter(|it| it.path.ends_with(".jar")).map(|it| it.path.clone()));
    let is_foreign = |module: &str| {
        !module.starts_with("java") && !bench.sources.iter().any(|it| module.starts_with(&it.file.survey.package))
    };
    let mut imports =
        bench.sources.iter().flat_map(|it| &it.file.survey.definitions).filter_map(|it| it.import.as_ref());
    let has_build_tool = BUILD_FILES.iter().any(|name| bench.project.exists(&paths::join(bench.folder, name)));
    if has_build_tool && imports.any(|import| is_foreign(&import.module)) {
        let folder = bench.tools.join("classes");
        let _ = std::fs::create_dir_all(&folder);
        let options = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let logging = format!("{options} -Xlog:class+load=info:file={}/%p.log", folder.display());
        run_tests(Vec::new(), vec![("JAVA_TOOL_OPTIONS", logging)])?;
        let logs = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|it| crate::base::text::read_file(&it.path()).ok());
        // The build tool's own jars may hold other versions of the project's libraries.
        let own_class = bench.sources.first().map(|it| format!(" {}.", it.file.survey.package)).unwrap_or_default();
        for log in logs.filter(|log| log.contains(&own_class)) {
            jars.extend(
                log.lines()
                    .filter_map(|line| line.split_once("source: file:"))
                    .map(|(_, jar)| jar.to_owned())
                    .filter(|jar| jar.ends_with(".jar")),
            );
        }
    }
    Ok(jars)
}

fn build(
    bench: &Bench,
    dir: &WorkDir,
    folder: &Path,
    sources: &[&Source],
    jars: &BTreeSet<String>,
    cases: &[(String, String)],
) -> Result<String, String> {
    let cases: Vec<_> = cases.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    write_files(folder, &[&EXECUTOR[..], &cases].concat())?;
    let located = |path: &str| dir.folder.join(path).to_string_lossy().into_owned();
    let modules = bench
        .project
        .listed
        .iter()
        .filter_map(|it| Some(format!("{}src/main/java", it.path.split_once("src/main/java/")?.0)));
    let entries: BTreeSet<_> =
        sources.iter().map(|it| source_root(it).to_owned()).chain(modules).map(|root| located(&root)).collect();
    let entries = Vec::from_iter(entries).join(":");
    let classes = folder.join("classes").to_string_lossy().into_owned();
    // The resources are beside the sources.
    let mut class_path = vec![classes.clone(), entries.clone(), entries.replace("src/main/java", "src/main/resources")];
    class_path.extend(jars.iter().map(|jar| located(jar)));
    let class_path = quote(class_path.join(":"));
    let files: Vec<_> =
        sources.iter().filter(|it| dir.folder.join(&it.file.path).exists()).map(|it| quote(&it.file.path)).collect();
    let javac = MACHINE.replace("-XX", "-J-XX");
    let script = format!(
        "javac {javac} -nowarn -encoding UTF-8 -Xprefer:source -d {} -cp {class_path} -sourcepath {} {}/*.java {}",
        quote(&classes),
        quote(&entries),
        quote(folder),
        files.join(" ")
    );
    bench.compile(dir, &script).map_err(compile_failure)?;
    Ok(format!("java {MACHINE} -Xmx1g -Djava.io.tmpdir=\"$TMPDIR\" -cp {class_path} __bridge.Executor"))
}
