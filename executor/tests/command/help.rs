//! What the command says about itself.

use std::process::Command;

use firesteel_testing::assert_page_has;

use crate::{TestSession, assert_contains};

#[test]
fn the_generated_page_of_commands_is_current() {
    let session = TestSession::with(&[]);
    let overview = session.run("--help", 0).0;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let mut page = "## Reference\n".to_owned();
    for name in names.filter(|name| *name != "help") {
        let help = session.run(&format!("{name} --help"), 0).0;
        assert_contains(&help, "Example");
        let help: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!("\n### `firesteel {name}`\n\n```text\n{}\n```\n", help.join("\n"));
    }
    assert_page_has("command-line", &page);
    assert_eq!(
        session.run("--version", 0).0.trim(),
        concat!("firesteel ", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = TestSession::with(&[]).run("completions bash", 0).0;
    let complete = |words: &str| {
        let ask = format!(
            "{script}\nCOMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _firesteel firesteel ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        String::from_utf8(Command::new("bash").args(["-c", &ask]).output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("firesteel co"), "completions\n");
    assert_eq!(complete("firesteel submit --mas"), "--master\n");
}
