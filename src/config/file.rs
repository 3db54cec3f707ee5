//! `crdvet.toml`. It is a stored format: every later release must read what this one does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Config;
use crdvet_base::failure::Failure;
use crdvet_base::limits::CONFIG_BYTES;
use crdvet_base::remote::url_prefix;
use crdvet_base::schema_location::Template;
use crdvet_base::source;
use crdvet_base::wording::{closest, code, one_of};
use crdvet_check::bundle::openshift;
use crdvet_check::rules;
use crdvet_check::rules::bundle::optional::VALIDATORS;
use crdvet_check::settings::{Ignore, Ignores, Level, NamedBuild, Patterns, Settings};
use crdvet_io::{DISK, fetch};
use crdvet_yaml::Lines;

pub const NAME: &str = "crdvet.toml";
const KEYS: &[&str] = &[
    "kube-version",
    "openshift-version",
    "strict",
    "exclude",
    "fixtures",
    "baseline",
    "builtin",
    "conventions",
    "crds",
    "policies",
    "require-crds",
    "schema-location",
    "allow-schemas-from",
    "allow-variables",
    "offline",
    "cache-dir",
    "optional-validators",
    "optional-values",
    "load-restrictor",
    "build",
    "levels",
    "ignore",
];
const BUILD_KEYS: &[&str] = &["path", "values"];
const IGNORE_KEYS: &[&str] = &["rule", "path", "pointer", "reason"];

/// A string with its place in the file, for messages.
type Word = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct StoredConfig {
    kube_version: Option<Word>,
    openshift_version: Option<Word>,
    strict: bool,
    builtin: Option<bool>,
    conventions: bool,
    exclude: Vec<Word>,
    fixtures: Vec<Word>,
    baseline: Option<PathBuf>,
    crds: Vec<String>,
    policies: Vec<PathBuf>,
    schema_location: Vec<Word>,
    allow_schemas_from: Vec<Word>,
    allow_variables: bool,
    offline: bool,
    cache_dir: Option<PathBuf>,
    require_crds: Vec<Word>,
    optional_validators: Vec<Word>,
    optional_values: BTreeMap<String, String>,
    load_restrictor: Option<bool>,
    build: Vec<Spanned<StoredBuild>>,
    levels: BTreeMap<Word, Word>,
    ignore: Vec<Spanned<StoredIgnore>>,
}

#[derive(Deserialize)]
struct StoredBuild {
    path: PathBuf,
    #[serde(default)]
    values: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct StoredIgnore {
    rule: Option<Word>,
    path: Option<Word>,
    pointer: Option<Word>,
}

/// Returns the nearest file, from the working folder upward.
pub fn find() -> Option<PathBuf> {
    let levels = source::absolute(Path::new(".")).ancestors().count();
    (0..levels)
        .map(|level| Path::new(&"../".repeat(level)).join(NAME))
        .find(|path| path.is_file())
}

/// `checks_built_in_kinds` is what holds if the file does not set `builtin`, since that differs
/// between commands.
pub fn load(path: &Path, checks_built_in_kinds: bool) -> Result<Config, Failure> {
    let name = DISK.name(path);
    let bytes = DISK.read(path, CONFIG_BYTES)?;
    if bytes.len() > CONFIG_BYTES {
        return Err(Failure::new(format!(
            "`{name}` is larger than the limit of {} MiB",
            CONFIG_BYTES >> 20
        )));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let reader = ConfigReader {
        name: &name,
        text: &text,
        lines: Lines::of(&text),
        folder: path.parent().unwrap_or(path),
    };
    reader.read(checks_built_in_kinds)
}

struct ConfigReader<'a> {
    name: &'a str,
    text: &'a str,
    lines: Lines,
    /// The paths in the file start at this folder.
    folder: &'a Path,
}

impl ConfigReader<'_> {
    fn read(&self, checks_built_in_kinds: bool) -> Result<Config, Failure> {
        self.check_keys()?;
        let stored: StoredConfig =
            toml::from_str(self.text).map_err(|error| self.malformed(&error))?;
        let (not_fixtures, fixtures): (Vec<_>, Vec<_>) = stored
            .fixtures
            .into_iter()
            .partition(|word| word.get_ref().starts_with('!'));
        let mut settings = Settings {
            root: source::absolute(&self.folder.join(".")),
            strict: stored.strict,
            conventions: stored.conventions,
            builtin: stored.builtin.unwrap_or(checks_built_in_kinds),
            allow_variables: stored.allow_variables,
            fixtures: self.patterns(&fixtures)?,
            not_fixtures: Patterns::new(self.globs(&not_fixtures, |text| {
                Patterns::glob(text.trim_start_matches('!'))
            })?),
            exclude: self.patterns(&stored.exclude)?,
            crds: stored
                .crds
                .iter()
                .map(|location| fetch::rebase(location, self.folder))
                .collect(),
            policies: stored
                .policies
                .iter()
                .map(|path| self.folder.join(path))
                .collect(),
            require_crds: self.globs(&stored.require_crds, Glob::new)?,
            optional_values: stored.optional_values,
            ..Settings::default()
        };
        if let Some(word) = &stored.kube_version {
            settings.kube = Some(
                word.get_ref()
                    .parse()
                    .map_err(|why: String| self.failure_at(word.span(), why))?,
            );
        }
        if let Some(word) = &stored.openshift_version {
            let mut kube = openshift::parse_target(word.get_ref());
            if settings.kube.is_some() {
                kube =
                    Err("`kube-version` names the target too, so remove one of the two".to_owned());
            }
            settings.kube = Some(kube.map_err(|why| self.failure_at(word.span(), why))?);
            settings.is_openshift = true;
        }
        settings.builds.loads_any_file = stored.load_restrictor == Some(false);
        settings.builds.named = stored.build.iter().map(|build| self.build(build)).collect();
        let validators: Vec<_> = VALIDATORS.iter().map(|validator| validator.name).collect();
        for name in &stored.optional_validators {
            let known = self.one_of(
                name.get_ref(),
                name.span(),
                "an optional validator",
                &validators,
            )?;
            settings.optional_validators.push(known.to_owned());
        }
        for (id, level) in &stored.levels {
            settings.levels.insert(self.rule(id)?, self.level(level)?);
        }
        let ignores: Result<_, _> = stored
            .ignore
            .iter()
            .map(|ignore| self.ignore(ignore))
            .collect();
        settings.ignores = Ignores::new(ignores?);
        let locations: Result<_, _> = stored
            .schema_location
            .iter()
            .map(|word| self.schema_location(word))
            .collect();
        settings.set_schema_locations(locations?);
        for word in &stored.allow_schemas_from {
            let prefix = url_prefix(word.get_ref()).map_err(|help| {
                self.failure_at(word.span(), "this is not the start of a URL")
                    .help(help)
            })?;
            settings.allowed_schema_urls.push(prefix);
        }

        Ok(Config {
            settings,
            downloads: fetch::Options {
                offline: stored.offline,
                cache_dir: stored.cache_dir.map(|path| self.folder.join(path)),
                ..fetch::Options::default()
            },
            baseline_path: stored.baseline.map(|path| self.folder.join(path)),
        })
    }

    /// serde could reject an unknown key too, but would not say which one was meant.
    fn check_keys(&self) -> Result<(), Failure> {
        let table = DeTable::parse(self.text)
            .map_err(|error| self.malformed(&error))?
            .into_inner();
        for key in table.keys() {
            self.one_of(key.get_ref(), key.span(), "a setting", KEYS)?;
        }
        for (list, known_keys) in [("build", BUILD_KEYS), ("ignore", IGNORE_KEYS)] {
            let entries = table.get(list).and_then(|list| list.get_ref().as_array());
            for entry in entries.into_iter().flatten() {
                let entry = DeValue::as_table(entry.get_ref());
                for key in entry.into_iter().flat_map(|entry| entry.keys()) {
                    self.one_of(key.get_ref(), key.span(), "a setting", known_keys)?;
                }
            }
        }
        Ok(())
    }

    fn failure_at(&self, span: Range<usize>, message: impl AsRef<str>) -> Failure {
        let (line, column) = self.lines.position(self.text, span.start);
        Failure::new(format!(
            "{}:{line}:{column}: {}",
            self.name,
            message.as_ref()
        ))
    }

    fn malformed(&self, error: &toml::de::Error) -> Failure {
        let span = error.span().unwrap_or_default();
        let line = self.lines.range(self.text, self.lines.line(span.start));
        let line = line
            .and_then(|line| self.text.get(line))
            .unwrap_or_default();
        let failure = self.failure_at(span, error.message());
        if line.contains('\u{a0}') {
            failure.help("this line holds a no-break space: replace it with an ordinary one")
        } else if error.message().ends_with("expected a string") {
            failure.help("put it in quotes")
        } else {
            failure
        }
    }

    /// Returns the name that equals the word. `what` says in a message what the word should be, as
    /// in "a level".
    fn one_of(
        &self,
        word: &str,
        span: Range<usize>,
        what: &str,
        names: &[&'static str],
    ) -> Result<&'static str, Failure> {
        if let Some(name) = names.iter().find(|name| **name == word) {
            return Ok(name);
        }
        let help = match closest(word, names.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if what == "a rule" => "`crdvet rules` lists them".to_owned(),
            None => format!("write {}", one_of(names)),
        };
        Err(self
            .failure_at(span, format!("{} is not {what}", code(word)))
            .help(help))
    }

    /// The id of a retired rule is accepted too, so that no file stops working.
    fn rule(&self, id: &Word) -> Result<&'static str, Failure> {
        let mut ids: Vec<_> = rules::all().map(|rule| rule.id).collect();
        ids.extend(rules::RETIRED);
        self.one_of(id.get_ref(), id.span(), "a rule", &ids)
    }

    fn level(&self, word: &Word) -> Result<Level, Failure> {
        match self.one_of(
            word.get_ref(),
            word.span(),
            "a level",
            &["error", "warning", "off"],
        )? {
            "error" => Ok(Level::Error),
            "warning" => Ok(Level::Warning),
            _ => Ok(Level::Off),
        }
    }

    /// Returns a place in the file, as in `crdvet.toml:12`.
    fn origin(&self, span: Range<usize>) -> String {
        format!("{}:{}", self.name, self.lines.line(span.start))
    }

    fn build(&self, stored: &Spanned<StoredBuild>) -> NamedBuild {
        let StoredBuild { path, values } = stored.get_ref();
        NamedBuild {
            path: self.folder.join(path),
            values: values.iter().map(|file| self.folder.join(file)).collect(),
            origin: self.origin(stored.span()),
        }
    }

    fn ignore(&self, stored: &Spanned<StoredIgnore>) -> Result<Ignore, Failure> {
        let StoredIgnore {
            rule,
            path,
            pointer,
        } = stored.get_ref();
        if rule.is_none() && path.is_none() && pointer.is_none() {
            return Err(self
                .failure_at(stored.span(), "this would ignore everything")
                .help("add `rule`, `path` or `pointer`"));
        }
        let mut ignore = Ignore {
            rule: None,
            path: None,
            pointer: None,
            path_glob: String::new(),
            pointer_glob: String::new(),
            origin: self.origin(stored.span()),
        };
        if let Some(pointer) = pointer {
            if !pointer.get_ref().starts_with(['/', '*']) {
                return Err(self
                    .failure_at(pointer.span(), "a pointer starts with `/`")
                    .help("copy `pointer` from the report of `--output json`"));
            }
            ignore.pointer = Some(self.patterns(std::slice::from_ref(pointer))?);
            ignore.pointer_glob.clone_from(pointer.get_ref());
        }
        if let Some(rule) = rule {
            ignore.rule = Some(self.rule(rule)?);
        }
        if let Some(path) = path {
            ignore.path = Some(self.patterns(std::slice::from_ref(path))?);
            ignore.path_glob.clone_from(path.get_ref());
        }
        Ok(ignore)
    }

    fn schema_location(&self, word: &Word) -> Result<String, Failure> {
        if let Err(invalid) = Template::expand(word.get_ref(), None) {
            let mut failure = self.failure_at(word.span(), invalid.message);
            failure.help = invalid.help;
            return Err(failure);
        }
        Ok(Template::rebase(word.get_ref(), self.folder))
    }

    fn patterns(&self, words: &[Word]) -> Result<Patterns, Failure> {
        Ok(Patterns::new(self.globs(words, Patterns::glob)?))
    }

    fn globs(
        &self,
        words: &[Word],
        read: fn(&str) -> Result<Glob, globset::Error>,
    ) -> Result<GlobSet, Failure> {
        let mut globs = Vec::new();
        for word in words {
            globs.push(
                read(word.get_ref())
                    .map_err(|error| self.failure_at(word.span(), error.to_string()))?,
            );
        }
        GlobSet::new(globs).map_err(|error| self.failure_at(0..0, error.to_string()))
    }
}
