//! Tells which folders are file-based catalogs and which files they hold, and reads them.

mod bundle_cache;
mod bundles;
mod files;
mod find;
mod holders;
mod load;
mod reader;
mod rendered;
mod template_images;

pub(crate) use bundle_cache::{BundleCache, ListedBundle};
pub use bundles::BundleFolders;
pub use find::{find, roots_in};
pub use holders::{CatalogFinder, is_catalog_file, is_template_file, openshift_release_of};
pub use load::{Flaw, LoadedCatalog, load_unchecked};
pub(crate) use load::{Piece, load};
pub use reader::BlobReader;
pub use rendered::{RenderedCatalog, find_rendered};
pub use template_images::ImageMatcher;
