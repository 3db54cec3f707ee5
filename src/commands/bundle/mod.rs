//! `bundle validate`: bundles in folders and images.

mod external;
mod optional;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::previous::check_previous;
use crate::bundle::{Bundle, BundleObject, decode};
use crate::config::Settings;
use crate::engine::{Engine, Faultless};
use crate::finding::Outcome;
use crate::report;
use crate::rules;
use crate::rules::bundle::optional::olmv1::safety::OLMV1_CRD_UPGRADE;
use crate::rules::bundle::upgrade;
use crate::workspace::bundles::{self, Found, Target};
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::source::Source;
use crdvet_io::image::PullOptions;
use crdvet_kube::crd::Api;
use crdvet_yaml::Value;
pub use external::External;
use optional::Chosen;

/// What only the command line can ask of a run.
#[derive(Clone, Default)]
pub struct Options {
    pub pull: PullOptions,
    /// Programs to run on each bundle.
    pub external: Vec<External>,
    /// The release that the bundle upgrades from.
    pub previous: Option<PathBuf>,
    /// The catalog that has the upgrade path from that release.
    pub catalog: Option<PathBuf>,
    /// The folder that the image was built from, under which its files are named.
    pub source_dir: Option<PathBuf>,
}

/// Is told, after each of several bundles, how many there are.
pub type Progress<'p> = &'p (dyn Fn(usize) + Sync);

pub fn engine<'s>(options: &Options, settings: &'s Settings) -> Engine<'s> {
    let mut subjects = vec![
        rules::crd::FAMILIES,
        rules::cel::FAMILIES,
        rules::builtin::FAMILIES,
        rules::together::FAMILIES,
        rules::bundle::FAMILIES,
    ];
    subjects.extend(options.previous.as_ref().map(|_| rules::diff::FAMILIES));
    let engine = Engine::new(settings, &subjects);
    if options.previous.is_none() {
        engine.mark_rules_not_run(upgrade::RULES.iter().copied().chain([&OLMV1_CRD_UPGRADE]));
    }
    engine
}

pub fn validate(
    source: &dyn Source,
    targets: &[Target],
    options: &Options,
    engine: &Engine<'_>,
    progress: Progress<'_>,
) -> Result<Outcome, Failure> {
    let mut outcome = Outcome::default();
    let found = bundles::find(source, targets, engine.settings, &mut outcome);
    for target in targets {
        if let Target::Argument(path) = target {
            engine.mark_walked(std::slice::from_ref(path));
        }
    }
    let is_many = found.len() > 1;
    let for_one = [
        ("--previous", &options.previous),
        ("--source-dir", &options.source_dir),
    ];
    if let Some((flag, _)) = for_one.iter().find(|(_, value)| is_many && value.is_some()) {
        let message = format!("`{flag}` is for one bundle, and there are {}", found.len());
        return Err(Failure::new(message).help("name only the bundle that it is meant for"));
    }
    let pull = PullOptions {
        progress: options.pull.progress && !is_many,
        ..options.pull.clone()
    };
    let options = &Options {
        pull,
        ..options.clone()
    };
    let run = Run {
        source,
        options,
        engine,
        chosen: Chosen::new(engine)?,
    };
    outcome.notes.clone_from(&run.chosen.notes);
    if let Some(first) = found.first() {
        let is_pulled = matches!(first, Found::Image(_));
        rayon::spawn(move || build_schemas(is_pulled));
    }
    let parts = match &found[..] {
        [only] => vec![run.check_found(only, false, &mut Last::default())],
        _ => run.check_all(&found, progress),
    };
    outcome.sections.push(report::bundles::section(
        found.iter().map(Found::name).zip(&parts),
    ));
    outcome.absorb(Outcome::join(parts));
    Ok(engine.finish(outcome))
}

/// For `unpack`, which has pulled the image.
pub fn validate_image(
    source: &dyn Source,
    image: &Image,
    pull: PullOptions,
    settings: &Settings,
) -> Outcome {
    let options = &Options {
        pull,
        ..Options::default()
    };
    let engine = &engine(options, settings);
    let check = |chosen| {
        Run {
            source,
            options,
            engine,
            chosen,
        }
        .check_image("", "", image)
    };
    engine.finish(
        Chosen::new(engine)
            .and_then(check)
            .unwrap_or_else(Outcome::from),
    )
}

/// Building them takes longer than checking a small bundle, so it overlaps the reading. A pull leaves time
/// for both kinds of CRD.
fn build_schemas(of_crds_too: bool) {
    let nothing = Value::Null.into();
    drop((decode::errors(&nothing), decode::violations(&nothing)));
    for api in [Api::V1, Api::V1beta1].into_iter().filter(|_| of_crds_too) {
        api.meta_schema().check(&nothing);
    }
}

struct Run<'a> {
    source: &'a dyn Source,
    options: &'a Options,
    engine: &'a Engine<'a>,
    chosen: Chosen,
}

/// The folder that a thread checked last, which is likely the release before the next one.
#[derive(Default)]
struct Last {
    bundle: Option<Bundle>,
    faultless: Faultless,
}

impl Run<'_> {
    /// Each thread works on one bundle at a time. A parallel iterator would start others while it waits within one.
    fn check_all(&self, found: &[Found], progress: Progress<'_>) -> Vec<Outcome> {
        // Neighbours have most in common, but each thread needs several turns for the work to come out even.
        let in_a_turn = (found.len() / rayon::current_num_threads() / 8).clamp(1, 32);
        let turns = Mutex::new(found.chunks(in_a_turn).enumerate());
        let shares = rayon::broadcast(|_| {
            let mut last = Last::default();
            let mut check = |bundle| {
                let outcome = self.check_found(bundle, true, &mut last);
                progress(found.len());
                outcome
            };
            let own =
                std::iter::from_fn(|| turns.lock().unwrap_or_else(PoisonError::into_inner).next());
            Vec::from_iter(
                own.map(|(turn, bundles)| (turn, Vec::from_iter(bundles.iter().map(&mut check)))),
            )
        });
        let mut outcomes: Vec<_> = shares.into_iter().flatten().collect();
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes
            .into_iter()
            .flat_map(|(_, outcomes)| outcomes)
            .collect()
    }

    fn check_found(&self, found: &Found, is_among_many: bool, last: &mut Last) -> Outcome {
        let from_image = |name: &str| {
            let prefix = match &self.options.source_dir {
                Some(folder) => bundles::prefix_of(folder),
                // Every image has the same paths.
                None if is_among_many => format!("{name}/"),
                None => String::new(),
            };
            self.check_image(&prefix, name, &bundles::pull(name, &self.options.pull)?)
        };
        let outcome = match found {
            Found::Folder(path) => self.check_folder(path, last),
            Found::Image(name) => from_image(name),
        };
        Outcome {
            strict: self.engine.settings.strict,
            ..outcome.unwrap_or_else(Outcome::from)
        }
    }

    fn check_folder(&self, path: &Path, last: &mut Last) -> Result<Outcome, Failure> {
        let bundle = bundles::from_folder(self.source, path, last.bundle.as_ref())?;
        let bundle = last.bundle.insert(bundle);
        let outcome = external::on_folder(&self.options.external, path, bundle, self.engine);
        Ok(self.check(bundle, outcome, &mut last.faultless))
    }

    fn check_image(&self, prefix: &str, name: &str, image: &Image) -> Result<Outcome, Failure> {
        let bundle = bundles::from_image(prefix, name, image)?;
        let mut outcome = external::on_image(&self.options.external, image, &bundle, self.engine);
        outcome.notes.extend(image.notes.iter().cloned());
        if self.engine.settings.verbose && !name.is_empty() {
            outcome
                .notes
                .push(format!("`{name}` has the digest {}", image.digest));
        }
        Ok(self.check(&bundle, outcome, &mut Faultless::default()))
    }

    /// Adds to what is known of the bundle so far.
    fn check(&self, bundle: &Bundle, mut outcome: Outcome, faultless: &mut Faultless) -> Outcome {
        let Self {
            source,
            options,
            engine,
            chosen,
        } = self;
        let platforms = optional::platforms(bundle, &options.pull, engine);
        engine.report(
            engine.assess_bundle(bundle, &chosen.environment, &platforms, faultless),
            &mut outcome,
        );
        bundle.files().for_each(|file| engine.mark_checked(file));
        if let Some(previous) = &options.previous {
            let catalog = options.catalog.as_deref();
            let found = check_previous(*source, bundle, previous, catalog, &options.pull, engine);
            outcome.absorb(found.unwrap_or_else(Outcome::from));
        }
        if engine.settings.verbose {
            let checked = |it: BundleObject<'_>| {
                format!(
                    "checked `{}` as {} `{}`",
                    it.file.name,
                    it.kind(),
                    it.name()
                )
            };
            outcome
                .notes
                .extend(bundle.objects().map(checked).chain(chosen.note()));
        }
        outcome.counts.crds = bundle.crds().count();
        outcome.counts.bundles = 1;
        outcome
    }
}
