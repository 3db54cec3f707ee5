//! `crdvet.toml`. It is a stored format: every later release must read what this one does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Ignore, Level, Patterns, Settings};
use crdvet_base::failure::Failure;
use crdvet_base::limits::CONFIG_BYTES;
use crdvet_base::schema_location::Template;
use crdvet_base::source::{self};
use crdvet_base::wording::{closest, code, one_of};
use crdvet_io::DISK;
use crdvet_io::fetch::{self};
use crdvet_yaml::Lines;

pub const NAME: &str = "crdvet.toml";
const KEYS: &[&str] = &[
    "kube-version",
    "strict",
    "exclude",
    "fixtures",
    "baseline",
    "builtin",
    "crds",
    "require-crds",
    "schema-location",
    "allow-variables",
    "offline",
    "cache-dir",
    "optional-validators",
    "optional-values",
    "levels",
    "ignore",
];
const IGNORE_KEYS: &[&str] = &["rule", "path", "pointer", "reason"];

type Word = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Stored {
    kube_version: Option<Word>,
    strict: bool,
    builtin: bool,
    exclude: Vec<Word>,
    fixtures: Vec<Word>,
    baseline: Option<PathBuf>,
    crds: Vec<String>,
    schema_location: Vec<Word>,
    allow_variables: bool,
    offline: bool,
    cache_dir: Option<PathBuf>,
    require_crds: Vec<Word>,
    optional_validators: Vec<Word>,
    optional_values: BTreeMap<String, String>,
    levels: BTreeMap<Word, Word>,
    ignore: Vec<Spanned<StoredIgnore>>,
}

#[derive(Deserialize)]
struct StoredIgnore {
    rule: Option<Word>,
    path: Option<Word>,
    pointer: Option<Word>,
}

/// The names that a file may use.
pub struct Vocabulary {
    /// Retired ones too.
    pub rules: Vec<&'static str>,
    pub optional_validators: Vec<&'static str>,
}

/// The nearest one, from the working folder upward.
pub fn find() -> Option<PathBuf> {
    let levels = source::absolute(Path::new(".")).ancestors().count();
    (0..levels)
        .map(|level| Path::new(&"../".repeat(level)).join(NAME))
        .find(|path| path.is_file())
}

pub fn load(path: &Path, vocabulary: &Vocabulary) -> Result<Settings, Failure> {
    let (name, bytes) = (DISK.name(path), DISK.read(path, CONFIG_BYTES)?);
    if bytes.len() > CONFIG_BYTES {
        return Err(Failure::new(format!(
            "`{}` is larger than the limit of {} MiB",
            name,
            CONFIG_BYTES >> 20
        )));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let reader = Reader {
        name: &name,
        text: &text,
        lines: Lines::of(&text),
        folder: path.parent().unwrap_or(path),
    };
    reader.read(vocabulary)
}

struct Reader<'a> {
    name: &'a str,
    text: &'a str,
    lines: Lines,
    /// Paths in the file start here.
    folder: &'a Path,
}

impl Reader<'_> {
    fn fault(&self, span: Range<usize>, message: impl AsRef<str>) -> Failure {
        let (line, column) = self.lines.position(self.text, span.start);
        Failure::new(format!(
            "{}:{line}:{column}: {}",
            self.name,
            message.as_ref()
        ))
    }

    fn known(
        &self,
        word: &str,
        span: Range<usize>,
        what: &str,
        names: &[&'static str],
    ) -> Result<&'static str, Failure> {
        names
            .iter()
            .copied()
            .find(|&name| name == word)
            .ok_or_else(|| {
                self.fault(span, format!("{} is not {what}", code(word)))
                    .help(match closest(word, names.iter().copied()) {
                        Some(meant) => format!("did you mean `{meant}`?"),
                        None if what == "a rule" => "`crdvet rules` lists them".to_owned(),
                        None => format!("write {}", one_of(names)),
                    })
            })
    }

    fn check_keys(&self, table: &DeTable<'_>, names: &[&'static str]) -> Result<(), Failure> {
        table.keys().try_for_each(|key| {
            self.known(key.get_ref(), key.span(), "a setting", names)
                .map(drop)
        })
    }

    fn read(&self, vocabulary: &Vocabulary) -> Result<Settings, Failure> {
        let malformed = |error: toml::de::Error| {
            let (before, after) = self.text.split_at(
                self.text
                    .floor_char_boundary(error.span().unwrap_or_default().start),
            );
            let line = [before.rsplit('\n').next(), after.lines().next()];
            let help = if line
                .into_iter()
                .flatten()
                .any(|part| part.contains('\u{a0}'))
            {
                Some("this line holds a no-break space: replace it with an ordinary one".to_owned())
            } else {
                error
                    .message()
                    .ends_with("expected a string")
                    .then(|| "put it in quotes".to_owned())
            };
            Failure {
                help,
                ..self.fault(error.span().unwrap_or_default(), error.message())
            }
        };
        let table = DeTable::parse(self.text).map_err(malformed)?.into_inner();
        self.check_keys(&table, KEYS)?;
        let ignores = table
            .get("ignore")
            .and_then(|list| list.get_ref().as_array())
            .into_iter()
            .flatten();
        ignores
            .filter_map(|ignore| DeValue::as_table(ignore.get_ref()))
            .try_for_each(|ignore| self.check_keys(ignore, IGNORE_KEYS))?;

        let stored: Stored = toml::from_str(self.text).map_err(malformed)?;
        let rule = |id: &Word| self.known(id.get_ref(), id.span(), "a rule", &vocabulary.rules);
        let level = |word: &Word| -> Result<Level, Failure> {
            Ok(
                match self.known(
                    word.get_ref(),
                    word.span(),
                    "a level",
                    &["error", "warning", "off"],
                )? {
                    "error" => Level::Error,
                    "warning" => Level::Warning,
                    _ => Level::Off,
                },
            )
        };
        let validator = |name: &Word| {
            self.known(
                name.get_ref(),
                name.span(),
                "an optional validator",
                &vocabulary.optional_validators,
            )
            .map(str::to_owned)
        };
        let ignore = |ignore: &Spanned<StoredIgnore>| match ignore.get_ref() {
            StoredIgnore {
                rule: None,
                path: None,
                pointer: None,
            } => Err(self
                .fault(ignore.span(), "this would ignore everything")
                .help("add `rule`, `path` or `pointer`")),
            StoredIgnore {
                pointer: Some(pointer),
                ..
            } if !pointer.get_ref().starts_with(['/', '*']) => Err(self
                .fault(pointer.span(), "a pointer starts with `/`")
                .help("copy `pointer` from the report of `--output json`")),
            StoredIgnore {
                rule: id,
                path,
                pointer,
            } => Ok(Ignore {
                origin: format!("{}:{}", self.name, self.lines.line(ignore.span().start)),
                globs: [path, pointer].map(|glob| {
                    glob.as_ref()
                        .map(|it| it.get_ref().clone())
                        .unwrap_or_default()
                }),
                rule: id.as_ref().map(rule).transpose()?,
                path: path
                    .as_ref()
                    .map(|path| self.patterns(std::slice::from_ref(path)))
                    .transpose()?,
                pointer: pointer
                    .as_ref()
                    .map(|pointer| self.patterns(std::slice::from_ref(pointer)))
                    .transpose()?,
            }),
        };
        let kube = stored.kube_version.map(|word| {
            word.get_ref()
                .parse()
                .map_err(|why: String| self.fault(word.span(), why))
        });
        let (not_fixtures, fixtures): (Vec<_>, Vec<_>) = stored
            .fixtures
            .into_iter()
            .partition(|word| word.get_ref().starts_with('!'));
        let location = |word: &Word| match Template::expand(word.get_ref(), None) {
            Ok(_) => Ok(Template::rebase(word.get_ref(), self.folder)),
            Err(Failure { message, help }) => Err(Failure {
                help,
                ..self.fault(word.span(), message)
            }),
        };
        let mut settings = Settings {
            fixtures: self.patterns(&fixtures)?,
            not_fixtures: self
                .globs(&not_fixtures, |text| {
                    Patterns::glob(text.trim_start_matches('!'))
                })
                .map(Patterns::new)?,
            baseline_path: stored.baseline.map(|path| self.folder.join(path)),
            root: source::absolute(&self.folder.join(".")),
            kube: kube.transpose()?,
            strict: stored.strict,
            builtin: stored.builtin,
            exclude: self.patterns(&stored.exclude)?,
            crds: stored
                .crds
                .iter()
                .map(|location| fetch::rebase(location, self.folder))
                .collect(),
            downloads: fetch::Options {
                offline: stored.offline,
                cache_dir: stored.cache_dir.map(|path| self.folder.join(path)),
                ..fetch::Options::default()
            },
            allow_variables: stored.allow_variables,
            require_crds: self.globs(&stored.require_crds, Glob::new)?,
            optional_validators: stored
                .optional_validators
                .iter()
                .map(validator)
                .collect::<Result<_, _>>()?,
            optional_values: stored.optional_values,
            levels: stored
                .levels
                .iter()
                .map(|(id, word)| Ok::<_, Failure>((rule(id)?, level(word)?)))
                .collect::<Result<_, _>>()?,
            ignores: stored.ignore.iter().map(ignore).collect::<Result<_, _>>()?,
            ..Settings::default()
        };
        settings.set_schema_locations(
            stored
                .schema_location
                .iter()
                .map(location)
                .collect::<Result<_, _>>()?,
        );
        Ok(settings)
    }

    fn patterns(&self, words: &[Word]) -> Result<Patterns, Failure> {
        self.globs(words, Patterns::glob).map(Patterns::new)
    }

    fn globs(
        &self,
        words: &[Word],
        read: fn(&str) -> Result<Glob, globset::Error>,
    ) -> Result<GlobSet, Failure> {
        let globs = words.iter().map(|word| {
            read(word.get_ref()).map_err(|error| self.fault(word.span(), error.to_string()))
        });
        GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
            .map_err(|error| self.fault(0..0, error.to_string()))
    }
}
