//! Finds the folders in which Docker and Podman keep the user's logins and certificates.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Returns the path in an environment variable, unless the variable is unset or empty.
pub fn path_from_env(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    if value.is_empty() {
        return None;
    }
    Some(PathBuf::from(value))
}

pub fn podman_folder() -> Option<PathBuf> {
    let config_home = match path_from_env("XDG_CONFIG_HOME") {
        Some(folder) => folder,
        None => env::home_dir()?.join(".config"),
    };
    Some(config_home.join("containers"))
}

pub fn docker_folder() -> Option<PathBuf> {
    match path_from_env("DOCKER_CONFIG") {
        Some(folder) => Some(folder),
        None => Some(env::home_dir()?.join(".docker")),
    }
}

/// Reads a text file as UTF-8, or as UTF-16 if its byte order mark says so.
pub fn read_text(file: &Path) -> io::Result<String> {
    let bytes = fs::read(file)?;
    let (text, _encoding, _is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}
