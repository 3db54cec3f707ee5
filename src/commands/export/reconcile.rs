//! Compares exports with the files in `--out`, and writes those that differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::{Export, Request};
use crate::engine::Engine;
use crate::export::Layout;
use crate::finding::{At, Findings, Outcome, Severity};
use crate::report::export::{Exported, State, section};
use crate::rules::export::{EXPORT_LEFTOVER, EXPORT_STALE};
use crate::workspace::is_never_walked;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self};
use crdvet_base::wording::code;
use crdvet_io::DISK;
use crdvet_io::folder::write_files;

/// Leftovers are looked for only if the plan has all versions: a rejected one's file would pass for one.
pub fn reconcile(
    plan: Vec<Export>,
    request: &Request,
    has_all_versions: bool,
    engine: &Engine<'_>,
) -> Outcome {
    let states = match plan
        .iter()
        .map(|export| state_of(export, &request.out))
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(states) => states,
        Err(failure) => return failure.into(),
    };
    let exported = plan.iter().zip(&states).map(|(export, &state)| Exported {
        file: source::display(&request.out.join(&export.path)),
        state,
        source: export.origin.as_ref().map(|origin| &*origin.file),
    });
    let section = section(
        &exported.collect::<Vec<_>>(),
        &source::display(&request.out),
        request.check,
    );
    let mut outcome = Outcome {
        sections: vec![section],
        ..Outcome::default()
    };
    let verdict = engine.assess_once(&[], |out| {
        if has_all_versions && out.wants(&[&EXPORT_LEFTOVER]) {
            report_leftovers(&plan, request, out);
        }
        for (export, state) in plan
            .iter()
            .zip(&states)
            .filter(|(_, it)| request.check && **it != State::Current)
        {
            report_stale(export, *state, &request.out, out);
        }
    });
    engine.report(verdict, &mut outcome);
    let changed = plan
        .into_iter()
        .zip(states)
        .filter(|(_, state)| !request.check && *state != State::Current);
    let files: BTreeMap<_, _> = changed
        .map(|(export, _)| (export.path, export.text.into_bytes()))
        .collect();
    if !files.is_empty()
        && let Err(failure) = write_files(&files, &request.out)
    {
        return failure.into();
    }
    outcome
}

fn state_of(export: &Export, out: &Path) -> Result<State, Failure> {
    let path = out.join(&export.path);
    // Nothing is written through a link, so what lies behind one is no export.
    let is_link = |below: &Path| !below.as_os_str().is_empty() && out.join(below).is_symlink();
    match fs::symlink_metadata(&path) {
        Err(_) => Ok(State::Missing),
        Ok(found) if !found.is_file() || Path::new(&export.path).ancestors().any(is_link) => {
            Ok(State::Stale)
        }
        Ok(_) => {
            // Git may have checked it out with CRLF. No export holds a carriage return of its own.
            let mut bytes = DISK.read(&path, 2 * export.text.len())?;
            bytes.retain(|&byte| byte != b'\r');
            Ok(if bytes == export.text.as_bytes() {
                State::Current
            } else {
                State::Stale
            })
        }
    }
}

fn report_stale(export: &Export, state: State, folder: &Path, out: &mut Findings) {
    let fault = if state == State::Missing {
        "missing"
    } else {
        "out of date"
    };
    let at = At::file(source::display(&folder.join(&export.path)));
    out.add(
        &EXPORT_STALE,
        at,
        format!("the export of {} is {fault}", export.subject()),
    )
    .help("run the same command without `--check`");
}

/// The files that are named as an exported CRD's would be, but for another version.
fn report_leftovers(plan: &[Export], request: &Request, out: &mut Findings) {
    let planned: HashSet<_> = plan.iter().map(|export| export.path.as_str()).collect();
    let families: HashMap<_, _> = plan
        .iter()
        .filter_map(|export| Some((export.family.as_ref()?, export)))
        .collect();
    let mut report = |path: &Path| {
        let below = source::display(path.strip_prefix(&request.out).ok()?);
        let mut candidates = Layout::families_of(&below).filter(|_| !planned.contains(&*below));
        let (sibling, version) =
            candidates.find_map(|(family, version)| Some((families.get(&family)?, version)))?;
        let message = format!(
            "this is the export of `{version}`, which the CRD of {} no longer has",
            code(&sibling.kind)
        );
        let severity = if request.check {
            Severity::Error
        } else {
            Severity::Warning
        };
        out.add(&EXPORT_LEFTOVER, At::file(source::display(path)), message)
            .severity(severity)
            .help("delete the file");
        Some(())
    };
    DISK.walk(&request.out, |path, entry| {
        report(path);
        !entry.is_link && !is_never_walked(&entry.name)
    });
}
