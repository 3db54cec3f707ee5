# `language: python` builds this checkout through pyproject.toml, with the dependencies in Cargo.lock.
# `language: rust` would ignore that file, so a pinned `rev` could stop building.
#
# `require_serial` keeps the files in one run: a resource meets its CRD, and a bundle is checked once.

# Most faults lie between files, and deleting a file can cause one, so this hook always checks the whole repository.
- &check
  id: crdvet-check
  name: crdvet check
  description: Check all CRDs, manifests, test suites, bundles and catalogs of the repository
  entry: crdvet check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- &lint
  id: crdvet
  name: crdvet lint
  description: Check the changed CRDs and custom resources, and what a changed CRD or Go type bears on
  entry: crdvet lint --skip-unrelated --find-crds
  language: python
  types_or: [yaml, json, go]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- &bundle
  id: crdvet-bundle
  name: crdvet bundle validate
  description: Check each OLM bundle that holds a changed file
  entry: crdvet bundle validate --skip-unrelated
  language: python
  files: (^|/)(manifests|metadata)/
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

# A change to a CRD can break any test, so this hook gets paths from `args`, and not the changed files.
- &test
  id: crdvet-test
  name: crdvet test
  description: Run the test suites of CRDs
  entry: crdvet test
  args: [.]
  language: python
  types_or: [yaml, json]
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- &catalog
  id: crdvet-catalog
  name: crdvet catalog validate
  description: Check each file-based catalog that holds a changed file, and each changed template
  entry: crdvet catalog validate --skip-unrelated
  language: python
  types_or: [yaml, json]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- <<: *check
  id: crdvet-check-system
  description: Check the whole repository with the crdvet on PATH
  language: system

- <<: *lint
  id: crdvet-system
  description: Check the changed CRDs and custom resources with the crdvet on PATH
  language: system

- <<: *bundle
  id: crdvet-bundle-system
  description: Check each OLM bundle that holds a changed file with the crdvet on PATH
  language: system

- <<: *test
  id: crdvet-test-system
  description: Run the test suites of CRDs with the crdvet on PATH
  language: system

- <<: *catalog
  id: crdvet-catalog-system
  description: Check each file-based catalog that holds a changed file, and each changed template, with the crdvet on PATH
  language: system
