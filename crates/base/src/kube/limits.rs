//! The API server's own limits. crdvet's are in `crate::limits`.

/// Of one request's body.
pub const REQUEST_BYTES: usize = 3 << 20;
/// Of one object in etcd, by default.
pub const ETCD_BYTES: usize = 3 << 19;
/// Of all the keys and values of an object's annotations.
pub const ANNOTATION_BYTES: usize = 256 << 10;
/// Bytes of `generateName` that are kept before the random suffix.
pub const GENERATED_NAME_PREFIX: usize = 58;
/// In one version of a CRD.
pub const SELECTABLE_FIELDS: usize = 8;
pub const DEPRECATION_WARNING_BYTES: usize = 256;
/// Of an expression, in characters.
pub const CEL_LENGTH: usize = 100_000;
/// Of brackets, and of a chain of operators or selections.
pub const CEL_NESTING: usize = 250;
/// Of what a `messageExpression` gives. The server falls back on `message` for a longer one.
pub const CEL_MESSAGE_BYTES: usize = 5 << 10;
