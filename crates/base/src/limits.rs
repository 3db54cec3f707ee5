//! Each of crdvet's limits that a user can meet. docs/limits.md lists them. The server's are in `kube::limits`.

/// Of a file or of standard input, whose text is in memory while its documents are checked.
pub const FILE_BYTES: usize = 256 << 20;
/// Of a catalog's file, or of a catalog on standard input. Past `FILE_BYTES` it is read in pieces.
pub const CATALOG_FILE_BYTES: u64 = 4 << 30;
/// Such a piece ends with the first blob that takes it past this size.
pub const PIECE_BYTES: usize = 4 << 20;
/// Small documents are parsed so many bytes at a time, and share the limit on what aliases copy.
pub const BATCH_BYTES: usize = 256 << 10;
/// Of one document, or of a file that is read as a whole, as a bundle's are. A server accepts 3 MiB.
pub const DOCUMENT_BYTES: usize = 32 << 20;
/// In a file. Each one that is skipped is listed in the report.
pub const DOCUMENTS: usize = 1_000_000;
/// In a document, keys not counted. Aliases may copy as many, and defaults may add as many to a resource.
pub const VALUES: usize = 1_000_000;
/// In a document. An object costs far more memory than other values, above all as a schema.
pub const OBJECTS: usize = 300_000;
/// Of lists and objects. Trees are walked by recursion.
pub const NESTING: usize = 200;
/// Of all the keys on the way to one value, which each finding about it repeats.
pub const KEY_PATH_BYTES: usize = 8 << 10;
/// In all files of a bundle, whose trees are in memory at once. An object counts as four.
pub const BUNDLE_VALUES: usize = 2_000_000;
/// Of `crdvet.toml`.
pub const CONFIG_BYTES: usize = 1 << 20;
/// Of the exports of one CRD. A v1beta1 CRD's one schema is written again for each of its versions.
pub const EXPORT_BYTES: usize = 128 << 20;
/// Of a download or an archive under `--crds`, both as stored and unpacked. All of it is kept in memory.
pub const DOWNLOAD_BYTES: usize = 128 << 20;
/// Packaged charts inside one archive.
pub const INNER_ARCHIVES: usize = 256;
/// Of one JSON Schema. The largest in datreeio/CRDs-catalog has under 2 MiB.
pub const SCHEMA_BYTES: usize = 8 << 20;
/// The values in all JSON Schemas of a run, once each `$ref` is replaced by its target. An object counts as eight,
/// since it becomes a schema with room for every keyword.
pub const SCHEMA_VALUES: usize = 3_000_000;
/// For which one run looks up a schema. Each may cost several requests.
pub const SCHEMA_KINDS: usize = 1000;

/// Listed in one run.
pub const FINDINGS: usize = 100_000;
/// Of their messages, or of their pointers.
pub const FINDING_BYTES: usize = 32 << 20;
/// Shown in one file in an editor, which draws them all again at each keystroke.
pub const EDITOR_FINDINGS: usize = 1000;
/// Of one rule inside one annotation. Finding a place there takes a pass over the annotation.
pub const FINDINGS_IN_ANNOTATION: usize = 100;
/// What it may take to list an object's unknown and mistyped fields, were each of its values one.
pub const LISTED_ERROR_BYTES: usize = 96 << 20;

/// To validate one value, since branches multiply with the items below them, and of the loops in one run
/// of a CEL rule, since a loop over constants costs nothing.
pub const STEPS: usize = 20_000_000;
/// Of a pattern that is compiled. A longer one is still checked for syntax.
pub const PATTERN_BYTES: usize = 32 << 10;
pub const COMPILED_PATTERN_BYTES: usize = 32 << 20;
/// In all the expressions of one schema, with macros expanded. A chain of `optMap` doubles at each link.
pub const CEL_TERMS: usize = 1_000_000;
/// A chain of macros can double a type at each link.
pub const CEL_TYPE_PARTS: usize = 1000;
/// In a list or map that a rule builds, and in all that it holds at once. Lists can be doubled for almost no cost.
pub const CEL_VALUES: u64 = 1 << 20;
/// `replace` and `join` can make a string far longer than what they were charged for.
pub const CEL_STRING_BYTES: usize = 64 << 20;

/// Of a Go file. Past this and the next two, findings are reported without their Go line.
pub const GO_FILE_BYTES: usize = 2 << 20;
/// Files and folders in the Go modules around a CRD.
pub const GO_ENTRIES: usize = 200_000;
/// Fields, markers and imports that are looked at in those modules, for all findings together.
pub const GO_STEPS: usize = 50_000_000;

/// Of a bundle image's layers, both as stored and unpacked. All of it is kept in memory.
pub const IMAGE_BYTES: u64 = 128 << 20;
pub const IMAGE_LAYERS: usize = 256;
/// Files and folders.
pub const IMAGE_ENTRIES: usize = 20_000;
/// Of a catalog image's layers, both as stored and unpacked. They pass through, one at a time.
pub const CATALOG_IMAGE_BYTES: u64 = 16 << 30;
/// Of the catalog's folder in it, which is kept in memory. An image in a tar file is kept whole.
pub const CATALOG_FOLDER_BYTES: u64 = 2 << 30;
/// Files and folders, with those of the base system.
pub const CATALOG_IMAGE_ENTRIES: usize = 500_000;
/// Of a manifest, an index or a configuration. Registries reject a larger manifest too.
pub const IMAGE_MANIFEST_BYTES: u64 = 4 << 20;
/// Of the headers of one tar entry, which hold its name and its link's target.
pub const TAR_HEADER_BYTES: u64 = 64 << 10;
/// Of the window that a zstd layer asks for. Image builders use 32 MiB at most.
pub const ZSTD_WINDOW_BYTES: u64 = 64 << 20;
/// Folders passed on the way to one file, links included.
pub const PATH_STEPS: usize = 256;

/// Of each stream of a credential helper, a container tool or an external validator. An image has its own limits.
pub const PROGRAM_OUTPUT_BYTES: usize = 32 << 20;
/// For one external validator on one bundle, unless `--external-timeout` says otherwise.
pub const VALIDATOR_SECONDS: u32 = 30;
/// A credential helper gets so many times `--pull-timeout`, since it may ask for a passphrase.
pub const TIMEOUTS_FOR_A_HELPER: u32 = 3;
/// The same for each run of a container tool, which prints nothing while a layer arrives.
pub const TIMEOUTS_FOR_A_TOOL: u32 = 15;
pub const TIMEOUTS_FOR_A_CATALOG_TOOL: u32 = 90;

/// The old objects that one resource is checked against, where several have its kind and name.
pub const OLD_OBJECTS: usize = 100;
