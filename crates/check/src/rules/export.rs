//! Declares the rules about exported files. The `export` command finds and reports the problems.

use crate::finding::{Families, declare_rules};

pub static FAMILIES: Families = &[RULES];

declare_rules! {
    /// Two CRDs that differ would be exported to one file.
    ///
    /// Copies of a CRD that give the same export count as one. If they differ, nothing says which is
    /// current, so the file is not written. Names that differ only in letter case are one file on
    /// macOS and Windows, and so they are everywhere.
    EXPORT_CONFLICT = Error "export-conflict" in Described,
    bad "Exporting `config/crd` together with a `bundle` that was generated before the last change.",
    good "Exporting `config/crd` alone.";

    /// An exported file is missing or out of date.
    ///
    /// `export --check` compares each file with what `export` would write. Line endings are not
    /// compared, since Git may change them.
    EXPORT_STALE = Error "export-stale" in Described,
    bad "A field was added to the CRD, and the export was not run again.",
    good "The export is committed together with the CRD.";

    /// An exported file is for a version that its CRD no longer has.
    ///
    /// `export` never deletes a file, so it warns. With `--check` this is an error.
    EXPORT_LEFTOVER = Error "export-leftover" in Described,
    bad "`v1alpha1` was removed from the CRD, and `widget_v1alpha1.json` is still there.",
    good "The file is deleted together with the version.";
}
