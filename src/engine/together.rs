//! The rules that compare the CRDs of a workspace with each other.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Engine;
use crate::finding::Outcome;
use crate::rules::together::{self, Claim, NAME_CONFLICT};
use crate::workspace::Definition;
use crdvet_base::failure::Failure;

type Claimed<'d> = (&'d Definition<'d>, Claim);

/// What is installed as one: its bundle, or else its file.
fn unit<'d>(crd: &'d Definition<'_>) -> &'d Path {
    crd.home
        .surroundings
        .bundle
        .as_deref()
        .unwrap_or(&crd.home.path)
}

impl Engine<'_> {
    /// Each CRD gets one finding at most. Between files, so does each pair of names, however many copies it has.
    pub fn check_names<'d>(
        &self,
        definitions: impl IntoIterator<Item = &'d Definition<'d>>,
        out: &mut Outcome,
    ) {
        let is_sound =
            |crd: &&Definition<'_>| !crd.is_broken && crd.api.is_some() && !crd.home.is_reference;
        // By unit, and with none for the whole run.
        let mut taken: HashMap<_, Claimed<'d>> = HashMap::new();
        let mut reported = HashSet::new();
        for crd in definitions
            .into_iter()
            .filter(is_sound)
            .filter(|_| self.runs(NAME_CONFLICT.id))
        {
            let (claims, mut conflict) = (together::claims(&crd.names), None);
            // A test installs its own CRDs.
            let scopes = [
                Some(Some(unit(crd))),
                (!crd.home.surroundings.is_fixture).then_some(None),
            ];
            for (scope, claim) in scopes
                .into_iter()
                .flatten()
                .flat_map(|it| claims.iter().map(move |claim| (it, claim)))
            {
                let key = (scope, &crd.group, claim.is_kind, claim.name.clone());
                let earlier = taken.entry(key).or_insert_with(|| (crd, claim.clone()));
                let mut pair = [&earlier.0.name, &crd.name];
                pair.sort();
                if conflict.is_none()
                    && earlier.0.name != crd.name
                    && (reported.insert(pair) || scope.is_some())
                {
                    conflict = Some((earlier.clone(), claim));
                }
            }
            if let Some(Err(failure)) =
                conflict.map(|(earlier, claim)| self.report_conflict(&earlier, crd, claim, out))
            {
                out.failures.push(failure);
            }
        }
    }

    fn report_conflict(
        &self,
        (other, taken): &Claimed<'_>,
        crd: &Definition<'_>,
        claim: &Claim,
        out: &mut Outcome,
    ) -> Result<(), Failure> {
        let (earlier, later) = (other.model()?.object, crd.model()?.object);
        let verdict = self.assess_object(later, &[Some(earlier)], |_, out| {
            together::report(
                (earlier.node, taken),
                (later.node, claim),
                unit(other) == unit(crd),
                out,
            );
        });
        self.report(verdict, out);
        Ok(())
    }
}
