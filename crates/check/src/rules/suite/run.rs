//! Runs one test: the writes that openshift/api's harness would send, in its order.

use super::explain::{Attempt, Failing};
use super::pruned::{self, PrunedFields};
use crate::finding::Findings;
use crate::project::group_and_version;
use crate::rules::resource::ServedCrd;
use crate::suite::matching::Rejection;
use crate::suite::{Script, Status, Suite, Test, Written, patch};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{code, one_of};
use crdvet_kube::admit::{Endpoint, Violation, Write};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::policy::{Policies, Resource};
use crdvet_yaml::{File, Map, Node, NodeId, Value};

/// What a suite's tests run against.
pub struct Bench<'b, 's> {
    pub suite: &'b Suite<'b>,
    pub served: &'b ServedCrd<'s>,
    pub has_conversion_webhook: bool,
    pub crd_file: &'b File,
    pub policies: Option<&'b Policies<'b>>,
}

#[derive(Default)]
pub struct Trial {
    pub status: Status,
    /// The `rule` of each CEL rule that rejected the write under test.
    pub failed_rules: Vec<NodeId>,
    /// The expressions of policies that only a cluster could run on it.
    pub not_run: Vec<NodeId>,
}

impl Trial {
    /// Takes note of the rules and expressions that had a say in a write.
    pub(super) fn record(&mut self, attempt: &Attempt<'_>) {
        self.failed_rules.extend(attempt.failed_rules());
        self.not_run.extend(&attempt.admission.not_run);
    }

    /// The worse status counts.
    pub fn absorb(&mut self, other: Self) {
        self.status = self.status.max(other.status);
        self.failed_rules.extend(other.failed_rules);
        self.not_run.extend(other.not_run);
    }
}

/// The test is over, and has been reported if it failed.
type Ended = Status;

impl<'s> Bench<'_, 's> {
    pub fn run(&self, test: &Test<'_>, kube: KubeVersion, out: &mut Findings) -> Trial {
        let Some(script) = &test.script else {
            return Trial {
                status: Status::NotRun,
                ..Trial::default()
            };
        };
        let mut run = Run {
            bench: self,
            kube,
            failing: Failing { test, out },
            trial: Trial::default(),
            pruned: PrunedFields::default(),
        };
        let status = run.play(script).err().unwrap_or_default();
        // The finding of a test that failed lists the pruned fields itself.
        if status != Status::Failed {
            pruned::check(script, &run.pruned, run.failing.out);
        }
        Trial {
            status,
            ..run.trial
        }
    }
}

struct Run<'r, 'b, 's> {
    bench: &'r Bench<'b, 's>,
    kube: KubeVersion,
    failing: Failing<'r>,
    trial: Trial,
    pruned: PrunedFields,
}

impl<'s> Run<'_, '_, 's> {
    fn play(&mut self, script: &Script<'_>) -> Result<(), Ended> {
        let crd = self.bench.served.crd;
        let (initial, version) = self.complete(&script.initial, None)?;
        let (last, version) = match &script.updated {
            None => {
                let created = self.write(
                    "the create",
                    &script.initial,
                    &initial,
                    version,
                    Write::Create,
                );
                self.pruned.in_initial.clone_from(&created.pruned);
                (self.expect(created, script.error)?, version)
            }
            Some(written) => {
                let stored = self.store_initial(script, &initial, version)?;
                self.update(script, written, &stored)?
            }
        };
        let Some(written) = &script.expected else {
            return Ok(());
        };
        let expected = completed(
            written.object(),
            crd,
            group_and_version(&last.stored).1,
            None,
        );
        let stored = crd.definition(version).read(&last.stored);
        self.failing.compare(&last, stored, written, expected)
    }

    fn update<'w>(
        &mut self,
        script: &Script<'_>,
        written: &'w Written<'w>,
        stored: &Node,
    ) -> Result<(Attempt<'w>, &'s Version<'s>), Ended> {
        let crd = self.bench.served.crd;
        let (updated, version) = self.complete(written, Some(stored))?;
        if self.bench.has_conversion_webhook
            && stored.text_of("apiVersion") != updated.text_of("apiVersion")
        {
            let why = "only the CRD's webhook can convert `initial` to the version of `updated`";
            return Err(self.failing.cannot_run(
                written.holder,
                why,
                "give both the same `apiVersion`",
            ));
        }
        let attempt = self.write(
            "the update",
            written,
            &updated,
            version,
            Write::Update(stored),
        );
        self.pruned.in_updated.clone_from(&attempt.pruned);
        let accepted = self.expect(attempt, script.error)?;
        let has_subresource = crd.definition(version).has_status();
        if has_subresource && updated.field("status").is_some() {
            let attempt = self.write(
                "the update of `status`",
                written,
                &updated,
                version,
                Write::Status(&accepted.stored),
            );
            self.pruned.in_updated.extend_from_slice(&attempt.pruned);
            return Ok((self.expect(attempt, script.status_error)?, version));
        }
        let Some(expectation) = script.status_error else {
            return Ok((accepted, version));
        };
        let (why, help) = if has_subresource {
            ("`updated` has no `status` to write", "add a `status` to it")
        } else {
            ("the CRD has no status subresource", "use `expectedError`")
        };
        Err(self.failing.cannot_run(expectation, why, help))
    }

    /// Creates `initial` and writes its status, under the CRD as the test patches it.
    fn store_initial(
        &mut self,
        script: &Script<'_>,
        initial: &Node,
        version: &'s Version<'s>,
    ) -> Result<Node, Ended> {
        const HELP: &str = "fix the patch; its path starts at the root of the CRD, as in `/spec/versions/0/schema`";
        let crd = self.bench.served.crd;
        let Some(first) = script.patches.first() else {
            let endpoint = self.bench.served.endpoint(version, self.kube);
            return store(
                endpoint,
                crd.kind,
                &script.initial,
                initial,
                &mut self.pruned.in_initial,
            )
            .map_err(|rejection| self.failing.setup_is_rejected(&rejection));
        };
        let patched = patch::apply(crd.root, &script.patches).map_err(|(patch, why)| {
            self.failing
                .cannot_run(patch, &format!("a patch does not apply: {why}"), HELP)
        })?;
        let model = Crd::read(&patched);
        let Some(definition) = model
            .as_ref()
            .and_then(|model| Some(model.definition(model.version(version.name)?)))
        else {
            let why = format!(
                "the patches leave no CRD with the version {}",
                code(version.name)
            );
            return Err(self.failing.cannot_run(first.node, &why, HELP));
        };
        let endpoint = Endpoint::new(definition, self.kube);
        match store(
            endpoint,
            crd.kind,
            &script.initial,
            initial,
            &mut self.pruned.in_initial,
        ) {
            Ok(stored) => Ok(stored),
            Err(mut attempt) => {
                // The keywords belong to the patched CRD, which no file has, so a finding cannot
                // point at them.
                for violation in &mut attempt.violations {
                    violation.keyword = None;
                }
                Err(self.failing.setup_is_rejected(&attempt))
            }
        }
    }

    /// The object as it is sent, and its version. An update takes the name of the `stored` one.
    fn complete(
        &mut self,
        written: &Written<'_>,
        stored: Option<&Node>,
    ) -> Result<(Node, &'s Version<'s>), Ended> {
        let crd = self.bench.served.crd;
        let chosen = self.bench.suite.version.map(Node::text);
        // The harness serves the version that a suite is for, whatever the CRD says.
        let is_open = |version: &&Version<'_>| {
            chosen.map_or(version.served || crd.versions.len() == 1, |name| {
                version.name == name
            })
        };
        let open: Vec<_> = crd.versions.iter().filter(is_open).collect();
        let Some(usual) = open.iter().find(|version| version.storage).or(open.first()) else {
            let help = format!(
                "set `version` to {}",
                one_of(crd.versions.iter().map(|version| version.name))
            );
            let why = chosen.map_or("the CRD serves no version".to_owned(), |name| {
                format!("the CRD has no version {}", code(name))
            });
            return Err(self.failing.cannot_run(
                self.bench.suite.version.unwrap_or(written.holder),
                &why,
                &help,
            ));
        };
        let usual = stored.map_or(usual.name, |stored| group_and_version(stored).1);
        let object = completed(written.object(), crd, usual, stored);
        let (group, name) = group_and_version(&object);
        let version = open
            .iter()
            .find(|version| group == crd.group && version.name == name);
        let (key, allowed) = match version {
            Some(version) if object.text_of("kind") == crd.kind => return Ok((object, version)),
            Some(_) => ("kind", code(crd.kind)),
            None => (
                "apiVersion",
                one_of(
                    open.iter()
                        .map(|version| format!("{}/{}", crd.group, version.name)),
                ),
            ),
        };
        let found = code(object.get(key).map(Node::unquoted).unwrap_or_default());
        let why = format!("the suite is not for the `{key}` {found}");
        Err(self.failing.cannot_run(
            written.holder,
            &why,
            &format!("use {allowed}, or leave `{key}` out"),
        ))
    }

    fn write<'w>(
        &mut self,
        action: &'static str,
        written: &'w Written<'w>,
        object: &Node,
        version: &'s Version<'s>,
        write: Write<'_>,
    ) -> Attempt<'w> {
        let crd = self.bench.served.crd;
        let endpoint = Endpoint {
            is_exhaustive: true,
            ..self.bench.served.endpoint(version, self.kube)
        };
        let mut attempt = Attempt::new(action, written, endpoint, crd.kind, object, write);
        // A policy gets writes of `status` only if it asks for that subresource, which is left out here.
        if let Some(policies) = self.bench.policies
            && !matches!(write, Write::Status(_))
        {
            let resource = Resource::of_crd(crd, version.name, self.bench.has_conversion_webhook);
            let old = match write {
                Write::Update(old) => Some(old),
                Write::Create | Write::Status(_) => None,
            };
            attempt.apply_policies(policies, resource, old, self.kube);
        }
        self.trial.record(&attempt);
        attempt
    }

    /// Goes on only after a write that is accepted, and is meant to be.
    fn expect<'w>(
        &mut self,
        attempt: Attempt<'w>,
        error: Option<&Node>,
    ) -> Result<Attempt<'w>, Ended> {
        let crd = self.bench.served.crd;
        let rejection = Rejection::new(
            &attempt.violations,
            &attempt.stored,
            crd.root,
            self.bench.crd_file,
        );
        self.failing
            .expect(&attempt, error, |text| rejection.compare(text))?;
        Ok(attempt)
    }
}

/// Creates the object and then writes its `status`. Adds the unknown fields of both writes to
/// `pruned`.
fn store<'w>(
    endpoint: Endpoint<'_, '_, '_>,
    kind: &str,
    written: &'w Written<'w>,
    object: &Node,
    pruned: &mut Vec<Violation>,
) -> Result<Node, Box<Attempt<'w>>> {
    let mut attempt = Attempt::new(
        "the create of `initial`",
        written,
        endpoint,
        kind,
        object,
        Write::Create,
    );
    let writes_status = endpoint.definition.has_status() && object.field("status").is_some();
    if attempt.violations.is_empty() && writes_status {
        pruned.append(&mut attempt.pruned);
        let write = Write::Status(&attempt.stored);
        attempt = Attempt::new(
            "the `status` of `initial`",
            written,
            endpoint,
            kind,
            object,
            write,
        );
    }
    if !attempt.violations.is_empty() {
        return Err(Box::new(attempt));
    }
    pruned.append(&mut attempt.pruned);
    Ok(attempt.stored)
}

/// Supplies what a test may leave out.
fn completed(object: &Node, crd: &Crd<'_>, version: &str, stored: Option<&Node>) -> Node {
    complete_object(
        object,
        &format!("{}/{version}", crd.group),
        crd.kind,
        stored,
    )
}

/// As [`completed`], for any kind. An update takes the name of the `stored` object.
pub(super) fn complete_object(
    object: &Node,
    api_version: &str,
    kind: &str,
    stored: Option<&Node>,
) -> Node {
    let mut object = object.clone();
    for (keys, value) in [
        (&["apiVersion"][..], api_version.into()),
        (&["kind"], kind.into()),
        (&["metadata"], Value::Map(Map::default()).into()),
        (&["metadata", "generateName"], "test-".into()),
    ] {
        if object.at(keys).is_none_or(Node::is_null) {
            object.set_at(keys, value);
        }
    }
    object.set_at(&["metadata", "namespace"], "default".into());
    if let Some(name) = stored.and_then(|stored| stored.at(&["metadata", "name"])) {
        object.set_at(&["metadata", "name"], name.clone());
    }
    object
}
