//! Reads each bundle of a package once, and keeps it until its last use.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::Run;
use crate::bundle::Bundle;
use crate::finding::Outcome;
use crate::rules::catalog::Subject;
use crate::workspace::bundles;
use crate::workspace::catalogs::{self, Reader};

pub struct Shelf<'a> {
    run: &'a Run<'a>,
    subject: &'a Subject<'a>,
    reader: &'a Reader<'a>,
    folders: HashMap<&'a str, &'a Path>,
    uses_left: HashMap<&'a str, usize>,
    kept: HashMap<&'a str, Option<Rc<Bundle>>>,
    latest: Option<Rc<Bundle>>,
}

impl<'a> Shelf<'a> {
    pub fn new(run: &'a Run<'a>, subject: &'a Subject<'a>, reader: &'a Reader<'a>) -> Self {
        let folders = run
            .folders
            .as_ref()
            .map(|all| all.of_package(subject.package))
            .unwrap_or_default();
        Self {
            run,
            subject,
            reader,
            folders,
            uses_left: HashMap::new(),
            kept: HashMap::new(),
            latest: None,
        }
    }

    pub fn is_in_folder(&self, name: &str) -> bool {
        self.folders.contains_key(name)
    }

    /// Announces one call of `take`.
    pub fn reserve(&mut self, name: &'a str) {
        *self.uses_left.entry(name).or_default() += 1;
    }

    pub fn take(&mut self, name: &'a str, outcome: &mut Outcome) -> Option<Rc<Bundle>> {
        let bundle = self
            .kept
            .remove(name)
            .unwrap_or_else(|| self.read(name, outcome));
        let uses_left = self.uses_left.entry(name).or_default();
        *uses_left = uses_left.saturating_sub(1);
        if *uses_left > 0 {
            self.kept.insert(name, bundle.clone());
        }
        bundle
    }

    fn read(&mut self, name: &str, outcome: &mut Outcome) -> Option<Rc<Bundle>> {
        let bundle = match self.run.folders.as_ref().zip(self.folders.get(name)) {
            Some((all, path)) => bundles::from_folder(all.source, path, None)
                .map_err(|it| outcome.failures.push(it))
                .ok(),
            None => catalogs::unpack(
                self.subject.package.bundle(name)?,
                self.reader,
                self.latest.as_deref(),
            ),
        };
        self.latest = bundle.map(Rc::new);
        self.latest.clone()
    }
}
