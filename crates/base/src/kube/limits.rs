//! The API server's own limits. crdvet's are in `crate::limits`.

/// The size of one request's body.
pub const REQUEST_BYTES: usize = 3 << 20;
/// The size of one object in etcd, with its default settings.
pub const ETCD_BYTES: usize = 3 << 19;
/// The total size of the keys and values of an object's annotations.
pub const ANNOTATION_BYTES: usize = 256 << 10;
/// The number of bytes of `generateName` that are kept before the random suffix.
pub const GENERATED_NAME_PREFIX: usize = 58;
/// The number of `selectableFields` in one version of a CRD.
pub const SELECTABLE_FIELDS: usize = 8;
/// The length of a version's `deprecationWarning`.
pub const DEPRECATION_WARNING_BYTES: usize = 256;
/// The length of a CEL expression, in characters.
pub const CEL_LENGTH: usize = 100_000;
/// The depth of brackets in CEL, and the length of a chain of operators or selections.
pub const CEL_NESTING: usize = 250;
/// The length of the result of a `messageExpression`. The server uses `message` in place of a
/// longer one.
pub const CEL_MESSAGE_BYTES: usize = 5 << 10;
/// What one evaluation of a CEL expression may cost.
pub const CEL_CALL_COST: u64 = 1_000_000;
/// What the rules of one custom resource, or the expressions of one policy, may cost together.
pub const CEL_REQUEST_COST: u64 = 10_000_000;
