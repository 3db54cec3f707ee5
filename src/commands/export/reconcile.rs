//! Compares exports with the files in `--out`, and writes those that differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::{Export, ExportRequest};
use crate::export::Layout;
use crate::report::export::{Exported, State, section};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_base::wording::code;
use crdvet_check::Project;
use crdvet_check::finding::{At, Findings, Outcome, Severity};
use crdvet_check::project::is_never_walked;
use crdvet_check::rules::export::{EXPORT_LEFTOVER, EXPORT_STALE};
use crdvet_io::DISK;
use crdvet_io::folder::write_files;

/// Leftovers are looked for only if the plan has all versions, since a rejected version's file
/// would pass for one.
pub fn reconcile(
    plan: Vec<Export>,
    request: &ExportRequest,
    has_all_versions: bool,
    project: &Project,
) -> Result<Outcome, Failure> {
    let mut states = Vec::new();
    let mut exported = Vec::new();
    for export in &plan {
        let state = state_of(export, &request.out)?;
        states.push(state);
        exported.push(Exported {
            file: source::display(&request.out.join(&export.path)),
            state,
            source: export.origin.as_ref().map(|origin| &*origin.file),
        });
    }
    let mut outcome = Outcome::default();
    outcome.sections.push(section(
        &exported,
        &source::display(&request.out),
        request.check,
    ));
    if has_all_versions && project.engine().runs(EXPORT_LEFTOVER.id) {
        project.report(&mut outcome, |out| report_leftovers(&plan, request, out));
    }

    let outdated = plan
        .into_iter()
        .zip(states)
        .filter(|(_, state)| *state != State::Current);
    if request.check {
        project.report(&mut outcome, |out| {
            for (export, state) in outdated {
                report_stale(&export, state, &request.out, out);
            }
        });
        return Ok(outcome);
    }
    let files: BTreeMap<_, _> = outdated
        .map(|(export, _)| (export.path, export.text.into_bytes()))
        .collect();
    if !files.is_empty() {
        write_files(&files, &request.out)?;
    }
    Ok(outcome)
}

fn state_of(export: &Export, out: &Path) -> Result<State, Failure> {
    let path = out.join(&export.path);
    let Ok(found) = fs::symlink_metadata(&path) else {
        return Ok(State::Missing);
    };
    // Nothing is written through a link, so what lies behind one is not an export.
    let is_link = |below: &Path| !below.as_os_str().is_empty() && out.join(below).is_symlink();
    if !found.is_file() || Path::new(&export.path).ancestors().any(is_link) {
        return Ok(State::Stale);
    }
    // Git may have checked the file out with CRLF. No export holds a carriage return of its own.
    let mut bytes = DISK.read(&path, 2 * export.text.len())?;
    bytes.retain(|&byte| byte != b'\r');
    if bytes == export.text.as_bytes() {
        Ok(State::Current)
    } else {
        Ok(State::Stale)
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

/// Reports the files that are named as an exported CRD's would be, but for another version.
fn report_leftovers(plan: &[Export], request: &ExportRequest, out: &mut Findings) {
    let planned: HashSet<_> = plan.iter().map(|export| export.path.as_str()).collect();
    let by_family: HashMap<_, _> = plan
        .iter()
        .filter_map(|export| Some((export.family.as_ref()?, export)))
        .collect();
    let severity = if request.check {
        Severity::Error
    } else {
        Severity::Warning
    };
    DISK.walk(&request.out, |path, entry| {
        let below = source::display(path.strip_prefix(&request.out).unwrap_or(path));
        if !planned.contains(&*below)
            && let Some((sibling, version)) = Layout::families_of(&below)
                .find_map(|(family, version)| Some((by_family.get(&family)?, version)))
        {
            let message = format!(
                "this is the export of `{version}`, which the CRD of {} no longer has",
                code(&sibling.kind)
            );
            out.add(&EXPORT_LEFTOVER, At::file(source::display(path)), message)
                .severity(severity)
                .help("delete the file");
        }
        !entry.is_link && !is_never_walked(&entry.name)
    });
}
