//! Keeps generated files current. With `UPDATE` set they are written, and otherwise compared.

use std::path::{Path, PathBuf};
use std::{env, fs};

const MARK: &str = "<!-- The rest of this page is generated from the code: make docs -->\n";

/// Panics unless the file has this content. `path` is relative to the repository.
pub fn assert_file_is(path: &str, content: &str) {
    if env::var_os("UPDATE").is_some() {
        fs::write(find(path), content).unwrap();
    }
    assert!(fs::read_to_string(find(path)).unwrap() == content, "{path} is stale: run make docs");
}

/// Panics unless this page of the manual ends in `generated`, after what is written by hand.
pub fn assert_page_has(name: &str, generated: &str) {
    let path = format!("docs/{name}.md");
    let page = fs::read_to_string(find(&path)).unwrap();
    let written = page.split(MARK).next().unwrap().trim_end();
    assert_file_is(&path, &format!("{written}\n\n{MARK}\n{}\n", generated.trim()));
}

/// A table in Markdown, with a blank line after it.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| cell.replace('|', "\\|").replace('\n', " "));
        format!("| {} |\n", cells.join(" | "))
    };
    let lines = [head, ["---"; N]].into_iter().map(|cells| cells.map(String::from)).chain(rows);
    lines.map(line).chain(["\n".into()]).collect()
}

fn find(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
