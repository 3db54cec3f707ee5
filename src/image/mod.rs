//! Container images: from a reference to the files in it, in memory.
