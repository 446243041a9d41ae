//! Lists the files of our Python package, for the binary to carry.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../firesteel");
    let mut entries = Vec::new();
    let mut folders = vec![PathBuf::from("firesteel")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(Path::new("..").join(&folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "py") {
                let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../\", {path:?})");
                entries.push(format!("({path:?}, include_str!({source}))"));
            }
        }
    }
    entries.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("package.rs");
    Ok(fs::write(list, format!("&[{}]", entries.join(", ")))?)
}
