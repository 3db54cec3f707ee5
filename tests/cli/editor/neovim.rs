//! A real editor, with the set-up that the manual gives.

use std::path::Path;
use std::process::Command;

use super::{CRD, lamp};
use crate::images::support::has_programs;
use crate::support::Scratch;

#[test]
fn neovim_opens_breaks_completes_and_fixes() {
    if !has_programs(&["nvim"]) {
        return;
    }
    let manual = include_str!("../../../docs/editors.md");
    let set_up = manual
        .split("```lua\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let folder = Scratch::new(&[
        ("init.lua", set_up),
        ("session.lua", include_str!("neovim.lua")),
        ("crdvet.toml", ""),
        ("crds/lamps.yaml", CRD),
        ("desk.yaml", &lamp("  mode: Blink")),
    ]);
    let binary = Path::new(env!("CARGO_BIN_EXE_crdvet")).with_file_name("");
    let path = std::env::var_os("PATH").unwrap();
    let path =
        std::env::join_paths([binary].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let mut neovim = Command::new("nvim");
    neovim.args([
        "--headless",
        "-n",
        "-i",
        "NONE",
        "-u",
        "init.lua",
        "-l",
        "session.lua",
    ]);
    let output = neovim
        .current_dir(folder.path())
        .env_clear()
        .env("HOME", folder.path())
        .env("PATH", path)
        .output();
    let said = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(said.trim_end().ends_with("all steps passed"), "{said}");
}
