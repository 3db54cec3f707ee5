//! The limits of crdvet that a user can meet. Each is set above what real input needs, so that only
//! hostile or mistaken input is refused, and quickly. `docs/limits.md` lists them for users.
//!
//! The API server's own limits are in [`crate::kube::limits`].

/// The size of a file or of standard input. Its text is in memory while its documents are checked.
pub const FILE_BYTES: usize = 256 << 20;
/// The size of a catalog's file, or of a catalog on standard input. One that is larger than
/// [`FILE_BYTES`] is read in pieces.
pub const CATALOG_FILE_BYTES: u64 = 4 << 30;
/// The size of such a piece. It ends with the first blob that takes it past this size.
pub const PIECE_BYTES: usize = 4 << 20;
/// Small documents are parsed in batches of this size. A batch shares the limit on what aliases
/// copy.
pub const BATCH_BYTES: usize = 256 << 10;
/// The size of one document, or of a file that is parsed as a whole, as a bundle's files are. A
/// server accepts 3 MiB.
pub const DOCUMENT_BYTES: usize = 32 << 20;
/// The number of documents in a file. The report lists each one that is skipped, so it needs a
/// limit.
pub const DOCUMENTS: usize = 1_000_000;
/// The number of values in a document, not counting keys. Aliases may copy the same number, and
/// defaults may add the same number to a resource.
pub const VALUES: usize = 1_000_000;
/// The number of objects in a document. An object needs far more memory than other values, above
/// all when it becomes a schema.
pub const OBJECTS: usize = 300_000;
/// The depth of nested lists and objects. Trees are walked by recursion, so this bounds the stack.
pub const NESTING: usize = 200;
/// The total length of the keys on the way to one value. Each finding about the value repeats them.
pub const KEY_PATH_BYTES: usize = 8 << 10;
/// The number of values in all files of a bundle, whose trees are in memory together. An object
/// counts as four.
pub const BUNDLE_VALUES: usize = 2_000_000;
/// The size of `crdvet.toml`.
pub const CONFIG_BYTES: usize = 1 << 20;
/// The size of all exports of one CRD. The one schema of a v1beta1 CRD is written again for each of
/// its versions, so a small CRD can have large exports.
pub const EXPORT_BYTES: usize = 128 << 20;
/// The size of a download or an archive under `--crds`, both as stored and unpacked. All of it is
/// kept in memory.
pub const DOWNLOAD_BYTES: usize = 128 << 20;
/// The number of packaged charts inside one archive.
pub const INNER_ARCHIVES: usize = 256;
/// The size of one JSON Schema. The largest in datreeio/CRDs-catalog has under 2 MiB.
pub const SCHEMA_BYTES: usize = 8 << 20;
/// The number of values in all JSON Schemas of a run, which is about twenty of the largest.
/// An object counts as eight, since it becomes a schema with room for every keyword.
pub const SCHEMA_VALUES: usize = 2_400_000;

/// The `$ref`s in one JSON Schema. The one that describes all of Kubernetes has about 1,500.
pub const SCHEMA_REFERENCES: usize = 5_000;

/// How often a `$ref` is followed to validate one resource.
pub const REFERENCE_STEPS: usize = 200_000;
/// The number of kinds for which one run looks up a schema. Each may cost several requests.
pub const SCHEMA_KINDS: usize = 1000;

/// The number of findings that one run lists.
pub const FINDINGS: usize = 100_000;
/// The total size of the findings' messages, or of their pointers.
pub const FINDING_BYTES: usize = 32 << 20;
/// The number of findings shown for one file in an editor, which draws them all again at each
/// keystroke.
pub const EDITOR_FINDINGS: usize = 1000;
/// The number of findings of one rule inside one annotation. Locating each takes a pass over the
/// annotation.
pub const FINDINGS_IN_ANNOTATION: usize = 100;
/// The memory that listing an object's unknown and mistyped fields may need, estimated as if each
/// of its values were one.
pub const LISTED_ERROR_BYTES: usize = 96 << 20;

/// The work of validating one value, and of the loops in one run of a CEL rule. The first needs a
/// limit because branches multiply with the items below them. The second needs one because the
/// server's cost model charges nothing for a loop over constants.
pub const STEPS: usize = 20_000_000;
/// The length of a pattern that is compiled. A longer one is still checked for syntax.
pub const PATTERN_BYTES: usize = 32 << 10;
/// The size of the automaton that one pattern compiles to.
pub const COMPILED_PATTERN_BYTES: usize = 32 << 20;
/// The number of terms in all the expressions of one schema, with macros expanded. A chain of
/// `optMap` doubles at each link.
pub const CEL_TERMS: usize = 1_000_000;

/// The variables of one admission policy. Each is compiled with the types of all before it.
pub const POLICY_VARIABLES: usize = 1_000;
/// The number of parts in one CEL type. A chain of macros can double a type at each link.
pub const CEL_TYPE_PARTS: usize = 1000;
/// The number of values in a list or map that a rule builds, and in all that the rule holds at
/// once. A rule can double a list for almost no cost.
pub const CEL_VALUES: u64 = 1 << 20;
/// The length of a string that a rule builds. `replace` and `join` can make a string far longer
/// than the one that they were charged for.
pub const CEL_STRING_BYTES: usize = 64 << 20;

/// The number of values that are kept of one stream's objects, to compare them with each other.
pub const SET_VALUES: usize = 2_000_000;
/// The number of comparisons between the rules, labels and ports of one set.
pub const SET_STEPS: usize = 50_000_000;

/// The number of times that `--fix` applies fixes and checks again.
pub const FIX_ROUNDS: usize = 20;

/// The size of a Go file. Past this limit and the next two, Go types are not checked, and findings
/// are reported without their Go line.
pub const GO_FILE_BYTES: usize = 2 << 20;
/// The number of files and folders in the Go modules around a CRD.
pub const GO_ENTRIES: usize = 200_000;
/// The number of fields, markers and imports that are looked at in those modules, for all findings
/// together.
pub const GO_STEPS: usize = 50_000_000;

/// The number of files and folders that are searched for a repository's kustomizations and charts.
pub const REPOSITORY_ENTRIES: usize = 500_000;
/// The depth to which kustomizations include each other, or templates do. Past this limit and the
/// next, a finding in built output is shown without its source line.
pub const INCLUDE_DEPTH: usize = 64;
/// The number of times that one build includes a kustomization, or of lines that one template
/// includes. Both can double at each level.
pub const INCLUDES: usize = 100_000;
/// The number of components whose patches are read for one kustomization. They are followed by
/// recursion.
pub const COMPONENTS: usize = 1000;

/// The size of a bundle image's layers, both as stored and unpacked. All of it is kept in memory.
pub const IMAGE_BYTES: u64 = 128 << 20;
/// The number of layers in an image.
pub const IMAGE_LAYERS: usize = 256;
/// The number of files and folders in a bundle image.
pub const IMAGE_ENTRIES: usize = 20_000;
/// The size of a catalog image's layers, both as stored and unpacked. They are streamed, one at a
/// time.
pub const CATALOG_IMAGE_BYTES: u64 = 16 << 30;
/// The size of the catalog's folder in such an image, which is kept in memory. An image in a tar
/// file is kept whole.
pub const CATALOG_FOLDER_BYTES: u64 = 2 << 30;
/// The number of files and folders in a catalog image, including those of its base system.
pub const CATALOG_IMAGE_ENTRIES: usize = 500_000;
/// The size of an image's manifest, index or configuration. Registries reject a larger manifest
/// too.
pub const IMAGE_MANIFEST_BYTES: u64 = 4 << 20;
/// The size of the headers of one tar entry, which hold its name and its link's target.
pub const TAR_HEADER_BYTES: u64 = 64 << 10;
/// The size of the window that a zstd layer asks for. Image builders use 32 MiB at most.
pub const ZSTD_WINDOW_BYTES: u64 = 64 << 20;
/// The number of folders and links that are passed on the way to one file.
pub const PATH_STEPS: usize = 256;

/// The size of each output stream of Kustomize, Helm, a credential helper, a container tool or an
/// external validator. An image that a tool prints has its own limits.
pub const PROGRAM_OUTPUT_BYTES: usize = 32 << 20;
/// The time for one build, or for one external validator on one bundle, unless
/// `--external-timeout` says otherwise.
pub const PROGRAM_SECONDS: u32 = 30;
/// The time for a credential helper, as a multiple of `--pull-timeout`. It may ask for a
/// passphrase.
pub const TIMEOUTS_FOR_A_HELPER: u32 = 3;
/// The time for one run of a container tool, as a multiple of `--pull-timeout`. It prints nothing
/// while a layer arrives, so its progress cannot be watched.
pub const TIMEOUTS_FOR_A_TOOL: u32 = 15;
/// The same for a catalog image, which is far larger than a bundle.
pub const TIMEOUTS_FOR_A_CATALOG_TOOL: u32 = 90;

/// The number of old objects that one resource is checked against, where several have its kind and
/// name.
pub const OLD_OBJECTS: usize = 100;
