//! `sortie pow`, as a user runs it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const CAVEAT: &str = "63617665617420656d70746f72";
const ITS_HASH: &str = "bbec2cacf69866a8e740380fe7b818fc78f8571221742d729d9d02d7f8989b87";

fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sortie"));
    command
        .arg("pow")
        .args(line.split(' '))
        .args(["--device", "cpu"]);
    command
}

/// The exit status, and all that was printed.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn verify(text: &str) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    run(command("verify").arg(file.path()))
}

fn search(difficulty: u32, nonces: &str) -> Command {
    command(&format!(
        "search --algo cn/upx2 --blob {} --difficulty {difficulty} --nonces {nonces}",
        "00".repeat(43)
    ))
}

#[test]
fn hash_prints_hex_or_a_clear_error() {
    assert_eq!(
        run(&mut command(&format!("hash --algo cn/0 {CAVEAT}"))),
        (0, format!("{ITS_HASH}\n"))
    );
    for (line, complaint) in [
        (
            "hash --algo cn/0 abc",
            "the input is not hex: odd number of digits",
        ),
        ("hash --algo rx/0 --key zz 00", "the key is not hex"),
        ("hash --algo cn/1 00", "at least 43 bytes"),
        (
            "hash --algo rx/0 00",
            "rx/0 needs a key: give it with --key",
        ),
        (
            "hash --algo cn/r 00",
            "cn/r needs a height: give it with --height",
        ),
    ] {
        let (status, text) = run(&mut command(line));
        assert!(status == 1 && text.contains(complaint), "{text}");
    }
}

#[test]
fn verify_names_each_row_that_fails() {
    let good = format!("{ITS_HASH}\t{CAVEAT}\tcn/0");
    let saved = format!(
        "\u{feff}Blocks, by hash\r\nHash\t\"input\"\talgo\tnote\r\n\r\n{good}\t\"open\r\n{good}\r\n\t\t\r\n"
    );
    assert_eq!(verify(&saved), (0, "2 of 2 rows passed\n".into()));

    let rows = [
        format!("{good}\t1.0"),
        format!("{good}\t2"),
        format!("{good}\t7.1E+11"),
        format!("{ITS_HASH}\t\tcn/upx2"),
    ];
    let (status, text) = verify(&format!(
        "hash\tinput\talgo\tdifficulty\n{}",
        rows.join("\n")
    ));
    let starts = [
        "line 3: the hash is right, but",
        "line 4: the difficulty `7.1E+11`",
        "line 5: the hash is",
        "error: 3 of 4 rows failed",
    ];
    assert!(
        text.lines().count() == 4
            && text
                .lines()
                .zip(starts)
                .all(|(line, start)| line.starts_with(start)),
        "{text}"
    );
    assert_eq!(status, 1);

    for (text, complaint) in [
        ("algo,input,hash\n", "with tabs"),
        ("algo\tinput\thash\n", "no rows"),
    ] {
        let (status, text) = verify(text);
        assert!(status == 1 && text.contains(complaint), "{text}");
    }
}

#[test]
fn search_reaches_the_last_nonce() {
    let (status, text) = run(&mut search(1, "4294967294..4294967296"));
    let (_, last) = run(&mut command(&format!(
        "hash --algo cn/upx2 {}ffffffff",
        "00".repeat(39)
    )));
    assert!(
        text.starts_with("4294967294 ") && text.ends_with(&format!("\n4294967295 {last}")),
        "{text}"
    );
    assert_eq!((status, text.lines().count()), (0, 2));
}

#[cfg(unix)]
#[test]
fn an_interrupted_search_says_where_to_go_on() {
    let mut search = search(1, "10..4294967296");
    let mut child = search
        .args(["--batch", "2", "--slices", "1"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().starts_with("10 "));
    let signal = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &signal])
            .status()
            .unwrap()
            .success()
    );
    let (next, output) = (11 + lines.count(), child.wait_with_output().unwrap());
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        format!("stopped; go on with --nonces {next}..4294967296\n")
    );
    assert_eq!(output.status.code(), Some(130));
}
